"""A claim: something that is true of one view, and what would be clearly false of it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from overread.benchmarks.steps.wording import TEMPLATES, Value
from overread.imaging.view import View

# How far "about" may stretch.
_MAX_ROUNDING = 1.25


@dataclass(frozen=True, slots=True)
class Claim:
    template: str
    view: View
    value: Value
    false_values: frozenset[Value]
    facts: Mapping[str, Any]
    finding: str | None = None
    # Words that both twins share, by slot.
    context: Mapping[str, str] = field(default_factory=dict)
    # What else a partner must share, lest the look of the mark give the answer away.
    matched_on: object = None
    # In place of the template's own.
    error_type: str | None = None


def choice(
    template: str, view: View, value: str, *, unlike: tuple[str, ...] = (), **details: Any
) -> Claim:
    """A claim whose every other value is false, bar those in `unlike`: too close to call."""
    others = frozenset(TEMPLATES[template].values) - {value, *unlike}
    return Claim(template, view, value, others, **details)


def quantity(
    template: str,
    view: View,
    measured: float,
    *,
    up_to: float = 0,
    ceiling: float = math.inf,
    **details: Any,
) -> Iterator[Claim]:
    """A claim about a number, if one on the template's grid is near it.

    A false number is at most half or at least double both the measured and the stated one. `up_to`
    is the most that a fair reading of the picture could give; `ceiling`, the top of its scale.
    """
    if not 0 < measured <= ceiling:
        return
    grid = [value for value in TEMPLATES[template].grid if value <= ceiling]
    stated = min(grid, key=lambda value: abs(math.log(value / measured)))
    least, most = min(measured, stated), max(measured, stated)
    if most / least <= _MAX_ROUNDING:
        false = frozenset(v for v in grid if v <= least / 2 or v >= 2 * max(most, up_to))
        yield Claim(template, view, stated, false, **details)
