"""Spell out shorthand whose meaning depends on its neighbours, such as "R" for right."""

import re
from collections.abc import Iterator

from overread.language.styles.rewriting import Edit

_SIDE = r"(?:left|right)"
_OF_THE_IMAGE = (
    rf"\b{_SIDE}(?:[ -]hand)? (?:(?:side|half|part) )?of (?:the|this) (?:image|picture|film|screen"
    rf"|radiograph|x-ray)|\b(?:viewer|observer|reader|image)['\u2019]s {_SIDE}"
    rf"|\b(?:your|image) {_SIDE}(?= ?(?:[^\w\s]|$))"
)
_MEANINGS = {
    r"(?<!\w)[-\u2212]ve\b": "negative",
    r"\+ve\b": "positive",
    r"\b(?:[rl] ?[<>] ?[rl]|b/l)\b": "bilateral",
    # Not the litres of "2 L", the L1 vertebra, "r/o", or the film's own marker.
    r"(?<![\w/'])(?<!\d )r(?=[ -][a-z]{2}|\)|[.,;]?$|[.,;] )(?! marker)": "right",
    r"(?<![\w/'])(?<!\d )l(?=[ -][a-z]{2}|\)|[.,;]?$|[.,;] )(?! marker|[ -]spine)": "left",
    # A film is shown as if facing the patient, but not every writer allows for it.
    rf"(?:{_OF_THE_IMAGE})[^.\n]{{1,40}}?(?:patient['\u2019]s|anatomical(?:ly)?)(?= {_SIDE})": "",
    _OF_THE_IMAGE: "side",
    rf"\b(?:the )?patient['\u2019]s(?= {_SIDE})": "",
}
_SHORTHAND = re.compile("|".join(f"({pattern})" for pattern in _MEANINGS), re.I | re.M)


def edits(text: str) -> Iterator[Edit]:
    meanings = list(_MEANINGS.values())
    for match in _SHORTHAND.finditer(text):
        yield match.span(), [meanings[(match.lastindex or 1) - 1]]
