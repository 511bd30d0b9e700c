"""Handle the findings that a user's labels add, and the words by which a report names them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from overread.language.labeller import FINDINGS, all_mentions
from overread.language.terms import OwnFindings
from overread.language.wording import load_wording
from overread.language.wording.findings import VOCABULARY


@cache
def read_as(label: str) -> str:
    """Map a label such as `tb` to the finding that the rules know by that word, if there is one."""
    words = label.replace("_", " ")
    whole = [
        mention.finding
        for mention in all_mentions(words)
        if mention.end - mention.start == len(words)
    ]
    is_further = label not in VOCABULARY and len(whole) == 1 and whole[0] not in VOCABULARY
    return whole[0] if is_further else label


def askable(labelled: Iterable[str]) -> tuple[str, ...]:
    """Return the findings that a `targeted` query may name: CheXpert's 13, and the user's."""
    return (*FINDINGS, *sorted(set(labelled) - VOCABULARY.keys()))


def own_phrases(labelled: Iterable[str], wording: Sequence[Mapping[str, Any]]) -> OwnFindings:
    """Pair each of the user's findings with its name, and with any `words` from a wording file."""
    worded = {read_as(name): entry.words for name, entry in load_wording(wording).findings.items()}
    return tuple(
        (name, re.sub(r"^(?:an?|the) ", "", phrase.strip()))
        for name in askable(labelled)[len(FINDINGS) :]
        for words in dict.fromkeys((name.replace("_", " "), worded.get(name, "")))
        for phrase in re.split(r",| or ", words)
        if phrase.strip()
    )
