"""Read a place in a reply, in any syntax but with the declared scale and order."""

import re
from typing import Literal, NamedTuple

from overread.benchmarks.grounding.conventions import Convention
from overread.benchmarks.grounding.geometry import N_REGIONS, Corners, region
from overread.language.answers import denies
from overread.language.sentences import words
from overread.language.stances import ABSTAINS

_NUMBER = r"-?(?:\d{1,6}(?:\.\d{1,20})?|\.\d{1,20})"
_TOKENS = re.compile(r"(?:<(?:loc_?|[xy])\d{1,4}>\s?){4}")
_KEYED = re.compile(
    r"(?<![a-z])(?P<key>[xy][_ -]?(?:min|max|[012])?|left|top|right|bottom|width|height|w|h)"
    rf"[\"'*]{{0,2}}\s?[:=]\s{{0,2}}[\"']?(?P<number>{_NUMBER})",
    re.I,
)
_CORNER_KEYS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
)
# Numbers in a row, as in [1, 2, 3, 4], (1,2),(3,4) or (1, 2) to (3, 4).
_BETWEEN = r"[\])]\s?(?:,|to|and|-)?\s{0,20}[\[(]\s{0,20}|[\"']?,\s{0,20}[\"']?| "
_RUN = re.compile(rf"(?<![\w.]){_NUMBER}(?:(?:{_BETWEEN}){_NUMBER})+(?!\w|\.\d)")
_OPENS, _CLOSES = re.compile(r"(?:^|[\[(>:])[\s\"']*$"), re.compile(r"[\s\"']*(?:[\])<]|\.?$)")
_EMPTY_LIST = re.compile(r"\[\s*\]")
_REGION = re.compile(r"(?<![\w.])(\d+)(?![\w%]|\.\d| ?[cm]m\b)")
_SPELT = ("one", "two", "three", "four", "five", "six")
# Rounding can put an edge this far outside the picture.
_SLACK = 0.02


class Reading(NamedTuple):
    kind: Literal["box", "point", "region", "none", "unreadable", "off_scale"]
    box: Corners | None = None
    region: int | None = None


def read_place(reply: str, finding: str, convention: Convention, *, is_cut_off: bool) -> Reading:
    """Read only the first place in a reply, so that listing many gains nothing."""
    scale = float(convention.scale)
    if match := _TOKENS.search(reply):
        if not convention.token or ("loc" in match[0]) != ("loc" in convention.token):
            return Reading("off_scale")
        numbers = convention.ordered([int(n) + 0.5 for n in re.findall(r"\d+", match[0])])
    elif not (numbers := _keyed(reply)):
        numbers = convention.ordered(_listed(reply, is_cut_off=is_cut_off))
    if not any(numbers):
        is_echo = convention.echoes and "box>" not in reply and not ABSTAINS.search(reply)
        is_silent = is_echo or (convention.token and not reply.strip())
        is_none = numbers or is_silent or _EMPTY_LIST.search(reply) or denies(reply, finding)
        return Reading("none" if is_none else "unreadable")
    shares = [number / scale for number in numbers]
    # Shares where thousandths are due would otherwise be a speck in the corner.
    if min(shares) < -_SLACK or max(shares) > 1 + _SLACK or (scale > 1 >= max(numbers)):
        return Reading("off_scale")
    box = [min(max(number, 0), 1) for number in (shares * 2)[:4]]
    # "[0, 1]" repeats the prompt's scale, and is no point.
    if len(numbers) == 2 and {*box} <= {0, 1}:
        return Reading("unreadable")
    if box[2] < box[0] or box[3] < box[1]:
        return Reading("off_scale")
    return Reading("box" if len(numbers) == 4 else "point", box)


def _keyed(reply: str) -> list[float]:
    """Read coordinates that have keys such as `xmin`, and return them with x first."""
    named: dict[str, float] = {}
    for match in _KEYED.finditer(reply):
        named.setdefault(re.sub(r"[_ -]", "", match["key"].lower()), float(match["number"]))
    # Molmo numbers its points as others number a box's corners.
    if "<point" in reply:
        return [named[key] for key in ("x", "y", "x1", "y1") if key in named][:2]
    for keys in (keys for keys in _CORNER_KEYS if named.keys() >= {*keys}):
        return [named[key] for key in keys]
    if not named.keys() >= {"x", "y"}:
        return []
    x, y = named["x"], named["y"]
    for width, height in (("width", "height"), ("w", "h")):
        if named.keys() >= {width, height}:
            return [x, y, x + named[width], y + named[height]]
    return [x, y]


def _listed(reply: str, *, is_cut_off: bool) -> list[float]:
    for run in _RUN.finditer(reply):
        numbers = list(map(float, re.findall(_NUMBER, run[0])))
        is_whole = not (is_cut_off and run.end() == len(reply.rstrip()))
        is_enclosed = _OPENS.search(reply[: run.start()][-40:]) and _CLOSES.match(reply, run.end())
        # Boxes may follow each other. Two numbers alone may be anything, unless in brackets.
        if len(numbers) % 4 == 0 and (is_whole or len(numbers) > 4):
            return numbers[:4]
        if len(numbers) == 2 and is_enclosed and is_whole:
            return numbers
    return []


def read_region(reply: str, finding: str, frame: Corners) -> Reading:
    named = set(map(int, _REGION.findall(reply)))
    named |= {n for n, word in enumerate(_SPELT, start=1) if words(reply) == [word]}
    if len(named) == 1 and 1 <= (number := min(named)) <= N_REGIONS:
        return Reading("region", region(number, frame), number)
    return Reading(
        "none" if named == {0} or (not named and denies(reply, finding)) else "unreadable"
    )
