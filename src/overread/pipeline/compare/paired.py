"""The difference of two rates on the same items, with the patient as the unit.

The intervals are those of the dbt macros `difference` and `interval`, which have no p-value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

POWER = 0.8
# Below this, a sum of fractions or a standard error is only rounding.
TINY = 1e-9

Floats = NDArray[np.float64]
Interval = tuple[float, float]


def effective_patients(sizes: Floats) -> float:
    """Give Kish's effective number of patients, from each patient's number of items."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def jackknife_error(left_out: Floats) -> float:
    """Give a figure's standard error, from its values with one patient left out at a time.

    A value is NaN if the figure does not exist without that patient.
    """
    known = left_out[~np.isnan(left_out)]
    error = math.sqrt((len(left_out) - 1) * known.var()) if len(known) else 0.0
    return error if error > TINY else 0.0


def unseen_rate(t: float, n_patients: int) -> float:
    """Give the highest rate that this many patients allow, if none of them shows it."""
    return t**2 / (n_patients + t**2)


@dataclass(frozen=True)
class PairedRates:
    """For each patient, the number `n` of shared items, and each side's total over those items."""

    n: Floats
    a: Floats
    b: Floats
    # The largest possible difference.
    limit: ClassVar[float] = 1.0

    @classmethod
    def of(cls, n: ArrayLike, a: ArrayLike, b: ArrayLike) -> Self:
        counts = np.array([n, a, b], float)
        return cls(*counts[:, counts[0] > 0])

    def swapped(self) -> Self:
        return replace(self, a=self.b, b=self.a)

    @property
    def n_patients(self) -> int:
        return len(self.n)

    @property
    def n_items(self) -> int:
        return int(self.n.sum())

    @property
    def n_differing(self) -> int:
        """The number of patients on whom the two sides differ."""
        return int((abs(self.b - self.a) > TINY).sum())

    @property
    def rates(self) -> tuple[float, float]:
        return float(self.a.sum() / self.n.sum()), float(self.b.sum() / self.n.sum())

    @property
    def difference(self) -> float:
        """B's rate minus A's."""
        return float((self.b - self.a).sum() / self.n.sum())

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom. Under 1, no test is made."""
        return effective_patients(self.n) - 1

    @cached_property
    def _error(self) -> float:
        return self._error_of(self.b - self.a)

    def _error_of(self, totals: Floats) -> float:
        return jackknife_error((totals.sum() - totals) / (self.n.sum() - self.n))

    @property
    def interval(self) -> Interval:
        """The 95% interval of the difference."""
        t = float(stdtrit(self.freedom, 0.975)) if self.freedom >= 1 else None
        return self.difference_interval(t)

    def difference_interval(self, t: float | None) -> Interval:
        """If all patients show the same difference, the width is that of a rate never seen."""
        if t is None:
            return -self.limit, self.limit
        half_width = t * self._error or unseen_rate(t, self.n_patients)
        low, high = self.difference - half_width, self.difference + half_width
        return max(-self.limit, low), min(self.limit, high)

    def rate_interval(self, t: float | None) -> Interval:
        """Give Wilson's interval of B's rate, on as many trials as its variance is worth."""
        if t is None:
            return 0.0, 1.0
        rate, error = self.rates[1], self._error_of(self.b)
        n_trials = min(self.n_items, rate * (1 - rate) / error**2) if error else self.n_patients
        shrink = t**2 / n_trials
        centre = (rate + shrink / 2) / (1 + shrink)
        half_width = math.sqrt(shrink * rate * (1 - rate) + shrink**2 / 4) / (1 + shrink)
        return max(0.0, centre - half_width), min(1.0, centre + half_width)

    def p_above(self, margin: float = 0) -> float:
        """Give the one-sided p-value against B being no more than `margin` above A."""
        excess = self.difference - margin
        if self.freedom < 1 or (not self._error and excess <= TINY):
            return 1.0
        by_t = float(stdtr(self.freedom, -excess / self._error)) if self._error else 0.0
        # Between equals, each patient who differs is a coin's toss. With few, t claims too much.
        return max(by_t, 0.5**self.n_differing)

    @property
    def p_two_sided(self) -> float:
        return min(1.0, 2 * min(self.p_above(), self.swapped().p_above()))

    def detectable(self, level: float) -> float | None:
        """Give the least true difference that a one-sided test at `level` finds 4 times in 5."""
        if self.freedom < 1 or 0.5**self.n_patients > level:
            return None
        errors = float(stdtrit(self.freedom, 1 - level) + stdtrit(self.freedom, POWER))
        # A real difference d adds d / n to the variance that is seen: d² = errors² (seen + d / n).
        half = errors**2 / self.n_items / 2
        least = half + math.hypot(half, errors * self._error)
        return least if least <= 1 else None


@dataclass(frozen=True, kw_only=True)
class PairedSkills(PairedRates):
    """Here `a` and `b` hold each side's skill with one patient left out at a time."""

    skills: tuple[float, float]
    degrees_of_freedom: float
    # The number of patients on whom the two sides differ.
    n_changed: int
    limit: ClassVar[float] = 2.0

    def swapped(self) -> Self:
        return replace(super().swapped(), skills=self.skills[::-1])

    @property
    def n_differing(self) -> int:
        return self.n_changed

    @property
    def rates(self) -> tuple[float, float]:
        return self.skills

    @property
    def difference(self) -> float:
        return self.skills[1] - self.skills[0]

    @cached_property
    def freedom(self) -> float:
        return self.degrees_of_freedom

    @cached_property
    def _error(self) -> float:
        return jackknife_error(self.b - self.a)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, which bounds the chance of any false finding among them."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(1, np.maximum.accumulate(stepped))
    return [float(p) for p in adjusted[np.argsort(order)]]
