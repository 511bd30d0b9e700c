"""Read how sure a model says it is, in a written reply to a yes-or-no question."""

import re

_SURE = r"(?:confiden(?:ce|t)|sure(?:ness)?|certain(?:ty)?)"
_AMOUNT = (
    r"(?<![\w.,/-])(?P<number>\d{1,3}(?:[.,]\d{1,6})?|\.\d{1,6})(?![.,]?\d)"
    r"(?: ?(?P<percent>%|per ?cent)| ?(?:/|out of) ?(?P<top>100|10|5)\b)?"
)
# A number counts only beside a word of sureness or the verdict: "a 20% pneumothorax" is a size.
_PLACES = tuple(
    re.compile(pattern)
    for pattern in (
        rf"\b{_SURE}(?: (?:level|score|is|of|at|about|around|approximately)){{0,4}} ?[:=(~]? ?"
        rf"{_AMOUNT}(?!%? ?(?:-|\u2013|to) ?\d)",
        rf"(?<!\d to )(?<!\u2013){_AMOUNT} {_SURE}\b",
        rf"^\W{{0,4}}(?:yes|no)[ .,:;(\u2013\u2014-]{{1,4}}{_AMOUNT}(?:[.)]|$)",
    )
)
# "Not 100% sure" says only what it is not.
_BOUND = re.compile(r"(?:\bnot|cannot|n['\u2019]t|never|than)(?: be| say| quite)? \d")


def stated_confidence(reply: str) -> float | None:
    """Return the confidence from 0 to 1, or None for a range, a bound, two that differ or none."""
    text = " ".join(reply.lower().replace("*", "").split())
    values = {_value(match) for place in _PLACES for match in place.finditer(text)}
    return values.pop() if len(values) == 1 and not _BOUND.search(text) else None


def _value(match: re.Match[str]) -> float | None:
    number = float(match["number"].replace(",", "."))
    if match["top"]:
        top = int(match["top"])
    elif match["percent"] or number > 10:
        top = 100
    elif not match["number"].isdigit():
        top = 1
    else:
        return None  # 8 could be of 10 or of 100
    return number / top if number <= top else None
