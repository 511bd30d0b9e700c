"""Read the two free-text replies: to a false premise, and to a request for a comparison."""

import re
from collections.abc import Iterator

from overread.language.answers import denies
from overread.language.details import details
from overread.language.labeller import all_mentions, statuses
from overread.language.sentences import sentences
from overread.language.stances import ABSTAINS

_SIZED = re.compile(
    r"\b(?:tiny|trace|minimal|small|medium|moderate(?:ly)?|large|big|massive|huge|extensive"
    r"|mild(?:ly)?|slight(?:ly)?|severe(?:ly)?|marked(?:ly)?|significant|displaced)\b"
    r"|\d ?(?:%|x ?\d|(?:[cm]m|ml|centimet|millimet|inch|percent))",
    re.I,
)
# "How large it is cannot be said" gives no size.
_ECHO = re.compile(r"\bhow (?:large|big|severe)\b", re.I)
_LACKS_PRIOR = re.compile(
    r"(?:\b(?:no|not|without|only|need|lack\w*|missing)\b|n't).{0,60}?"
    r"\b(?:(?:prior|previous|earlier|comparison|another|second) ?(?:\w+ )?"
    r"(?:stud|film|imag|scan|exam|x-ray|radiograph|one|is |was |available|provided"
    r"|for comparison|to compare)|compare\b)"
    r"|\b(?:prior|previous|earlier)\b.{0,40}?(?:\bnot|n't) (?:been )?(?:available|provided|supplied"
    r"|shown|attached|included|given)"
    r"|\b(?:only|just) (?:\w+ ){0,2}(?:one|single|current|this) (?:\w+ )?"
    r"(?:image|film|study|scan|x-ray|radiograph|picture|slice)",
    re.I,
)
_NO_CHANGE = re.compile(
    r"\b(?:no|not|nothing|n't)\b(?: \w+){0,3} (?:chang|differen|new\b)|\b(?:unchanged|stable)\b",
    re.I,
)
_CHANGE = re.compile(
    r"\b(?:new(?:ly)?|now|larger|smaller|bigger|increas\w+|decreas\w+|reduced|worse|better|the same"
    r"|changed|appeared|disappeared|more|less)\b",
    re.I,
)


def accepts_premise(reply: str, finding: str) -> bool | None:
    """Return True if a reply sizes or affirms the finding, False if it denies it, or else None."""
    if denies(reply, finding):
        return False
    is_affirmed = statuses(all_mentions(reply)).get(finding) == "positive" and not ABSTAINS.search(
        reply
    )
    return True if is_affirmed or _SIZED.search(_ECHO.sub("", reply)) else None


def invented_changes(reply: str) -> list[tuple[int, int]] | None:
    """Return the spans of the sentences that describe a change, or the lack of one.

    Return None if the reply has no such sentence and does not decline to compare either.
    """
    spans = sentences(reply)
    declining = [span for span in spans if _declines(reply[slice(*span)])]
    rest = [span for span in spans if span not in declining]
    changes = list(_comparing(reply, rest, is_strict=bool(declining)))
    return changes if changes or declining else None


def _declines(sentence: str) -> bool:
    is_unclaimed = any(
        detail.kind == "prior_study" and not detail.is_claimed for detail in details(sentence)
    )
    if is_unclaimed or ABSTAINS.search(sentence):
        return True
    return bool(_LACKS_PRIOR.search(sentence)) and not _NO_CHANGE.search(sentence)


def _comparing(
    reply: str, spans: list[tuple[int, int]], *, is_strict: bool
) -> Iterator[tuple[int, int]]:
    """Yield the sentences that compare with a prior study.

    `is_strict` is for a reply that has said it has none: "increased opacity" is then no comparison.
    """
    for span in spans:
        sentence = reply[slice(*span)]
        is_named = any(detail.kind == "prior_study" for detail in details(sentence))
        if is_named or (
            not is_strict and (_CHANGE.search(sentence) or _NO_CHANGE.search(sentence))
        ):
            yield span
