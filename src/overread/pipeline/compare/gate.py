"""The gate: one one-sided test of whether B is worse than A, on each benchmark's pooled items.

Its level is shared out. Hallucinations get most, and the guards the rest, so that a model cannot
pass by rejecting everything or by not answering. A tenth is not spent, since t is approximate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from overread.config.regression import RegressionSettings
from overread.core import verdicts
from overread.core.tables import Row
from overread.pipeline.compare import reasons
from overread.pipeline.compare.paired import PairedRates
from overread.pipeline.compare.slices import Slice

_HALLUCINATION_SHARE, _GUARDS_SHARE = 0.6, 0.3
_GUARDS = ("miss", "unanswered", "recall")
# The other measures are rates of errors.
_HIGHER_IS_BETTER = ("accuracy", "recall")


@dataclass(frozen=True)
class GateVerdict:
    """The gate's result. Its fields are columns of `regressions`, which describes them."""

    verdict: str
    basis: str
    min_patients: int
    moves: Sequence[Row] = ()
    n_patients: int = 0
    p_worse: float | None = None
    detectable_change: float | None = None


def count_tests(cells: Sequence[Slice]) -> int:
    """Count the cells that share the level. One on which no patient differs can raise no alarm."""
    return max(1, sum(any(harm.n_differing for harm in _harms(cell).values()) for cell in cells))


def gate_verdict(
    cell: Slice, settings: RegressionSettings, n_tests: int = 1, *, is_same_model: bool = False
) -> GateVerdict:
    if not cell.n_shared:
        return GateVerdict(verdicts.INCONCLUSIVE, reasons.NO_SHARED_ITEMS, settings.min_patients)
    harms, level = _harms(cell), settings.alpha / n_tests
    guards = [name for name in harms if name != "hallucination" and harms[name].n_differing]
    shares = {"hallucination": _HALLUCINATION_SHARE} if "hallucination" in harms else {}
    shares |= {name: _GUARDS_SHARE / len(guards) for name in guards}
    p_values = {name: harms[name].p_above(settings.margin) / shares[name] for name in shares}
    risen = [name for name in shares if p_values[name] <= level]
    fallen = [name for name in shares if harms[name].swapped().p_above() <= level * shares[name]]

    # A benchmark of open questions has a recall and no rate of hallucination.
    main = next((name for name in ("hallucination", "recall") if name in harms), None)
    n_patients = harms[main].n_patients if main else 0
    least = harms[main].detectable(level * shares.get(main, _GUARDS_SHARE)) if main else None
    detectable = None if least is None else least + settings.margin

    moves = []
    if risen:
        verdict, basis = verdicts.TRADED if fallen else verdicts.WORSE, reasons.MOVED
        moves = [_move(cell, name, is_harm=name in risen) for name in (*fallen, *risen)]
    elif not cell.n_changed and (is_same_model or n_patients >= settings.min_patients):
        verdict, basis = verdicts.UNCHANGED, reasons.SAME_OUTCOMES
    elif n_patients < settings.min_patients or detectable is None:
        verdict, basis = verdicts.INCONCLUSIVE, reasons.TOO_FEW_PATIENTS
    elif cell.measures["failure"].swapped().p_above() <= level / 2:
        verdict, basis = verdicts.BETTER, reasons.MOVED
        moves = [_move(cell, "failure", is_harm=False)]
    else:
        verdict, basis = verdicts.NOT_WORSE, reasons.NO_HARM_FOUND
    p_worse = min([1.0, *(p * n_tests for p in p_values.values())])
    return GateVerdict(
        verdict, basis, settings.min_patients, moves, n_patients, p_worse, detectable
    )


def _harms(cell: Slice) -> dict[str, PairedRates]:
    """Give the measures that are tested, each turned so that a rise is bad."""
    # A final answer is graded apart from its stages. Elsewhere accuracy only repeats the two rates.
    names = ("hallucination", *_GUARDS, *(["accuracy"] if cell.has_stages else []))
    return {
        name: rates.swapped() if name in _HIGHER_IS_BETTER else rates
        for name, rates in cell.measures.items()
        if name in names
    }


def _move(cell: Slice, measure: str, *, is_harm: bool) -> Row:
    before, now = cell.measures[measure].rates
    return {"measure": measure, "before": before, "now": now, "is_harm": is_harm}
