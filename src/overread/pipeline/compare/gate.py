"""The gate: one one-sided test of whether B is worse than A, on each benchmark's pooled items.

Its level is shared out. Hallucinations get most, and the guards the rest, so that a model cannot
pass by rejecting everything or by not answering. A tenth is not spent, since t is approximate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from overread.config.regression import RegressionSettings
from overread.core import verdicts
from overread.pipeline.compare.paired import PairedRates
from overread.pipeline.compare.slices import Slice

_HALLUCINATION_SHARE, _GUARDS_SHARE = 0.6, 0.3
_GUARDS = ("miss", "unanswered", "recall")
# The others are rates of errors.
_HIGHER_IS_BETTER = ("accuracy", "recall")
_WORDS = {
    "hallucination": "the hallucination rate",
    "miss": "the miss rate",
    "unanswered": "the unanswered share",
    "accuracy": "accuracy",
    "recall": "recall",
    "failure": "the share of wrong or missing answers",
}


@dataclass(frozen=True)
class GateVerdict:
    verdict: str
    reason: str
    # Patients with an item that both sides answered.
    n_patients: int = 0
    # Corrected for the guards, and for the other benchmarks and models.
    p_worse: float | None = None
    detectable: float | None = None


def count_tests(cells: Sequence[Slice]) -> int:
    """The cells that share the level. One on which no patient differs can raise no alarm."""
    return max(1, sum(any(each.n_differing for each in _harms(cell).values()) for cell in cells))


def gate_verdict(
    cell: Slice, settings: RegressionSettings, n_tests: int = 1, *, is_same_model: bool = False
) -> GateVerdict:
    if not cell.n_shared:
        counts = f"{cell.n_only_a:,} are in A only, {cell.n_only_b:,} in B only"
        return GateVerdict(verdicts.INCONCLUSIVE, f"no item is shared ({counts})")
    harms, level = _harms(cell), settings.alpha / n_tests
    guards = [name for name in harms if name != "hallucination" and harms[name].n_differing]
    shares = {"hallucination": _HALLUCINATION_SHARE} if "hallucination" in harms else {}
    shares |= {name: _GUARDS_SHARE / len(guards) for name in guards}
    p_values = {name: harms[name].p_above(settings.margin) / shares[name] for name in shares}
    risen = [name for name in shares if p_values[name] <= level]
    fallen = [name for name in shares if harms[name].swapped().p_above() <= level * shares[name]]

    # Open questions alone have a recall and no rate of hallucination.
    main = next((name for name in ("hallucination", "recall") if name in harms), None)
    n_patients = harms[main].n_patients if main else 0
    least = harms[main].detectable(level * shares.get(main, _GUARDS_SHARE)) if main else None
    detectable = None if least is None else least + settings.margin

    if risen:
        verdict, reason = verdicts.WORSE, _moves(cell, risen)
        if fallen:
            verdict, reason = verdicts.TRADED, f"{_moves(cell, fallen)}, but {reason}"
    elif not cell.n_changed and (is_same_model or n_patients >= settings.min_patients):
        verdict, reason = verdicts.UNCHANGED, "every shared item has the same outcome"
    elif n_patients < settings.min_patients or detectable is None:
        verdict = verdicts.INCONCLUSIVE
        reason = f"too few patients have an item that both answered ({n_patients:,}"
        reason += f"; min_patients is {settings.min_patients})"
    elif cell.measures["failure"].swapped().p_above() <= level / 2:
        verdict, reason = verdicts.BETTER, _moves(cell, ["failure"])
    else:
        verdict = verdicts.NOT_WORSE
        reason = f"no harm was found, but a change under {detectable:.3f} could be missed"
    p_worse = min([1.0, *(p * n_tests for p in p_values.values())])
    return GateVerdict(verdict, reason, n_patients, p_worse, detectable)


def _harms(cell: Slice) -> dict[str, PairedRates]:
    """The measures that are tested, each turned so that a rise is bad."""
    # A final answer is apart from its stages. Elsewhere accuracy only repeats the two rates.
    names = ("hallucination", *_GUARDS, *(["accuracy"] if cell.has_stages else []))
    return {
        name: each.swapped() if name in _HIGHER_IS_BETTER else each
        for name, each in cell.measures.items()
        if name in names
    }


def _moves(cell: Slice, names: Sequence[str]) -> str:
    rates = {name: cell.measures[name].rates for name in names}
    return " and ".join(
        f"{_WORDS[name]} {'rose' if b > a else 'fell'} from {a:.3f} to {b:.3f}"
        for name, (a, b) in rates.items()
    )
