"""The difference of two rates on the same items, with the patient as the unit.

The variance and interval are those of the dbt macro `difference`, which is fixed at 95% and has no
p-value.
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
# Below this a sum of fractions, or a variance, is rounding error.
_TINY = 1e-9


@dataclass(frozen=True)
class PairedRates:
    """For each patient with a shared item: how many, and each side's total over them."""

    n: NDArray[np.float64]
    a: NDArray[np.float64]
    b: NDArray[np.float64]
    # The most that a difference can be.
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
        """The patients on whom the two sides differ."""
        return int((abs(self.b - self.a) > _TINY).sum())

    @property
    def rates(self) -> tuple[float, float]:
        return float(self.a.sum() / self.n.sum()), float(self.b.sum() / self.n.sum())

    @property
    def difference(self) -> float:
        """B less A."""
        return float((self.b - self.a).sum() / self.n.sum())

    @cached_property
    def _freedom(self) -> float:
        """Kish's effective number of patients, less one. Under 1 there is no t."""
        return float(self.n.sum() ** 2 / (self.n**2).sum() - 1)

    @cached_property
    def _error(self) -> float:
        """The standard error, from the differences with one patient left out at a time."""
        totals = self.b - self.a
        left_out = (totals.sum() - totals) / (self.n.sum() - self.n)
        error = math.sqrt((self.n_patients - 1) * left_out.var())
        return error if error > _TINY else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Of 95%. If all patients show the same difference, as wide as for a rate never seen."""
        if self._freedom < 1:
            return -self.limit, self.limit
        t = float(stdtrit(self._freedom, 0.975))
        half_width = t * self._error or t**2 / (self.n_patients + t**2)
        low, high = self.difference - half_width, self.difference + half_width
        return max(-self.limit, low), min(self.limit, high)

    def p_above(self, margin: float = 0) -> float:
        """One-sided, against B being no more than `margin` above A."""
        excess = self.difference - margin
        if self._freedom < 1 or (not self._error and excess <= _TINY):
            return 1.0
        by_t = float(stdtr(self._freedom, -excess / self._error)) if self._error else 0.0
        # Between equals, each patient who differs is a coin's toss. With few, t claims too much.
        return max(by_t, 0.5**self.n_differing)

    @property
    def p_two_sided(self) -> float:
        return min(1.0, 2 * min(self.p_above(), self.swapped().p_above()))

    def detectable(self, level: float) -> float | None:
        """The least true difference that a one-sided test at `level` finds 4 times in 5."""
        if self._freedom < 1 or 0.5**self.n_patients > level:
            return None
        errors = float(stdtrit(self._freedom, 1 - level) + stdtrit(self._freedom, POWER))
        # A real difference d adds d / n to the variance that is seen: d² = errors² (seen + d / n).
        half = errors**2 / self.n_items / 2
        least = half + math.hypot(half, errors * self._error)
        return least if least <= 1 else None


@dataclass(frozen=True, kw_only=True)
class PairedSkills(PairedRates):
    """`a` and `b` hold each side's skill with one patient left out at a time."""

    skills: tuple[float, float]
    # The fewer of the patients with a true item and those with a false one.
    most_patients: int
    # The patients on whom the two sides differ.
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
    def _freedom(self) -> float:
        return min(float(self.n.sum() ** 2 / (self.n**2).sum()), self.most_patients) - 1

    @cached_property
    def _error(self) -> float:
        error = math.sqrt((self.n_patients - 1) * (self.b - self.a).var())
        return error if error > _TINY else 0.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is the level that is used."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(1, np.maximum.accumulate(stepped))
    return [float(p) for p in adjusted[np.argsort(order)]]
