"""Read which option a reply picks, among lettered options or an either-or question's."""

import re
from collections import Counter
from collections.abc import Sequence

from overread.core.answers import Answer
from overread.core.requests import ChoiceRequest
from overread.language.answers import UNPARSEABLE, parse_answer
from overread.language.letters import read_letter
from overread.language.sentences import sentences, words
from overread.language.synonyms import FILLERS, canonical
from overread.language.thoughts import without_thoughts

YES_OR_NO = ("yes", "no")

_OR = re.compile(r",? ?\b(?:or|vs|versus)\b\.?")
# "No effusion" and "both" pick no one alternative, whichever they name.
_UNDECIDED = re.compile(r"\b(?:no|neither|nor|without|both)\b(?! ?[,.:])|(?:\bnot|n't)(?! pick\d)")
_REJECTED = re.compile(
    r"(?:(?:,| and| but) (?:not|with no|without)"
    r"|,? (?:rather than|instead of|as opposed to)|, which)\b.*"
)
_SUPPOSES = re.compile(r"\b(?:would|if|whether|could|may|might)\b", re.I)
_COMPARES = re.compile(r"\b(?:bigg|larg|great|small|less)(?:er|est)\b", re.I)
_SAME_WAY = (r"\b(?:bigg|larg|great)(?:er|est)\b", r"\b(?:small|less)(?:er|est)\b")
# Here "right" and "left" are no sides.
_NO_SIDE = re.compile(
    r"\brights\b|\b(?:all|you(?:'re| are)|that(?:'s| is)) right\b|\bright (?:now|away|answer)\b"
    r"|\bleft (?:out|untreated|blank)\b",
    re.I,
)


def read_option(wanted: ChoiceRequest, answer: Answer) -> str:
    """Return the option picked, or `abstained` or `unparseable`.

    If the model was asked again, its second reply is the one that is read.
    """
    reply = answer.second_reply or answer.text or ""
    if wanted.choices:
        return read_letter(reply, wanted.options, wanted.choices)
    if wanted.question and wanted.options != YES_OR_NO:
        return read_choice(reply, wanted.options, wanted.question)
    return parse_answer(reply, wanted.options, wanted.question)


def alternatives(question: str) -> list[str]:
    """Return the alternatives that an either-or question offers.

    Only the question is used, so that a right reply is no easier to read than a wrong one.
    """
    sides = _OR.split(re.sub(r"\([^)]*\)", " ", canonical(question)))
    if len(sides) != 2:
        return []
    opening, *listed = re.split(r"[,:?]", sides[0])
    last = re.split(r"[,:;?]", sides[1])[0]
    # "Which is larger, the left lung or the heart?" sets its alternatives apart.
    is_set_apart = bool(listed and re.search(r"\b(?:which|what)\b", opening))
    runs = [
        [word for word in words(text) if word not in FILLERS]
        for text in (*(listed if is_set_apart else (opening, *listed)), last)
    ]
    counts = Counter(word for run in runs for word in set(run))
    runs = [[word for word in run if counts[word] == 1] for run in runs]
    if not all(runs) or runs[-1][0] in ("no", "not"):
        return []
    if is_set_apart and len(runs[-1]) <= max(map(len, runs[:-1])):
        return [" ".join(run) for run in runs]
    # Elsewhere nothing shows where one begins or ends, so it goes by its word next to the "or".
    return [*(run[-1] for run in runs[:-1]), runs[-1][0]]


def read_choice(reply: str, options: Sequence[str], question: str = "") -> str:
    """Return the alternative that a reply picks, or `abstained` or `unparseable`."""
    text = without_thoughts(reply)
    if (verdict := _option_named(text, options)) != UNPARSEABLE:
        return verdict
    # Prose names the other alternative too, in order to reject it or to compare with it.
    comparison = _COMPARES.search(question)
    for span in sentences(text):
        sentence = text[slice(*span)]
        if comparison and re.search(
            _SAME_WAY[comparison[0].lower().startswith(("s", "le"))], sentence
        ):
            sentence = re.split(r"\b(?:than|compared|among|followed by)\b", sentence)[0]
        if not _SUPPOSES.search(sentence):
            if (verdict := _option_named(_REJECTED.sub("", sentence), options)) in options:
                return verdict
            if any(_option_named(part, options) in options for part in sentence.split()):
                break
    return UNPARSEABLE


def _option_named(reply: str, options: Sequence[str]) -> str:
    marks = {f"pick{number}": option for number, option in enumerate(options)}
    by_words = {" ".join(words(canonical(option))): mark for mark, option in marks.items()}
    names = "|".join(sorted(by_words, key=len, reverse=True)).replace(" ", "[ /]+")
    # The comma lets a word count that does not stand alone, as in "the left side".
    marked = re.sub(
        rf"\b(?:{names})\b",
        lambda match: f"{by_words[' '.join(words(match[0]))]},",
        canonical(_NO_SIDE.sub("", reply)),
    )
    # With no verdict at its start, "left lung and right lung" is not read as the first.
    verdict = parse_answer(f"It is {marked}", list(marks))
    return (
        UNPARSEABLE
        if verdict in marks and _UNDECIDED.search(marked)
        else marks.get(verdict, verdict)
    )
