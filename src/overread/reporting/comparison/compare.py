"""What `overread compare A B` sets side by side, and whether B passes the gate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from overread.benchmarks.runs import open_run
from overread.config.regression import RegressionSettings
from overread.config.settings import Settings
from overread.core import verdicts
from overread.core.errors import OverreadError, UsageError, suggest
from overread.core.tables import Row
from overread.marts.formats import model_label
from overread.pipeline.compare.comparisons import Comparison, ComparisonPair, compare_pairs
from overread.pipeline.compare.scored_models import gated_models
from overread.reporting.comparison.differences import differences
from overread.reporting.comparison.sides import ComparisonSide, failed_models, pairs_of, side_of
from overread.store import Store, open_store


@dataclass(frozen=True)
class Compared:
    comparisons: list[Comparison]
    # With the columns of `differences`.
    rows: list[Row]
    # The models that B should have, and that failed; and those that only one side has.
    lost: list[str]
    unpaired: list[str]
    cautions: Sequence[str] = ()

    @property
    def notes(self) -> list[str]:
        return [f"Note: {note}." for note in (*self.lost, *self.unpaired, *self.cautions)]


def compare_sides(settings: Settings, a: str, b: str, benchmarks: Sequence[str] | None) -> Compared:
    store, gate = open_store(settings.store), settings.regression
    sides = side_of(store, a), side_of(store, b)
    wanted = _wanted(*sides, benchmarks, gate)
    runs = {side.run_id: open_run(store, side.run_id) for side in (wanted[0].a, wanted[0].b)}
    found = compare_pairs(runs, wanted, gate, detail=True)
    # An earlier release's items had shortcuts, and its runs are compared as they were.
    with_skill = any(
        row["skill"] is not None for run in runs.values() for row in run.mart("pooled_rates")
    )
    rows = differences(found, gate.alpha, with_skill=with_skill)
    cautions = [f"run {key}: {each[:-1]}" for key, run in runs.items() for each in run.cautions]
    return Compared(found, rows, _lost(store, *sides, gate), _unpaired(*sides, wanted), cautions)


def _wanted(
    a: ComparisonSide,
    b: ComparisonSide,
    benchmarks: Sequence[str] | None,
    settings: RegressionSettings,
) -> list[ComparisonPair]:
    pairs = pairs_of(a, b)
    if not pairs:
        raise UsageError(
            "A and B have no model and decoding in common; name each, as MODEL:DECODING@RUN"
        )
    known = {name for pair in pairs for side in pair for name in side.versions}
    for name in set(benchmarks or ()) - known:
        raise UsageError(f"neither A nor B has a benchmark '{name}'; {suggest(name, known)}")
    is_named = a.model or b.model or len(pairs) == 1
    gated = gated_models([pair[1] for pair in pairs], () if is_named else settings.models)
    return [
        ComparisonPair(x, y, names, y.model in gated)
        for x, y in pairs
        if (names := {*x.versions, *y.versions}.intersection(benchmarks or known))
    ]


def _lost(
    store: Store, a: ComparisonSide, b: ComparisonSide, settings: RegressionSettings
) -> list[str]:
    """A model that B should have, and that failed, must not pass for want of a row."""
    if b.model:
        return []
    failed = failed_models(store, store.manifest(b.scored[0].run_id))
    expected = gated_models(a.scored, () if a.model else settings.models)
    return [f"model '{name}' failed in B's run" for name in sorted(expected.intersection(failed))]


def _unpaired(
    a: ComparisonSide, b: ComparisonSide, wanted: Collection[ComparisonPair]
) -> list[str]:
    if a.model or b.model or a.decoding or b.decoding:
        return []
    paired = {side for each in wanted for side in (each.a, each.b)}
    return [
        f"{model_label(vars(each))} is in {letter} only, and is not compared"
        for letter, side in (("A", a), ("B", b))
        for each in side.scored
        if each not in paired
    ]


def check_gate(compared: Compared) -> None:
    gated, lost = [each for each in compared.comparisons if each.is_gated], compared.lost
    faults = [
        f"{model_label(vars(each.b))} on {each.pooled.benchmark}: {each.verdict.verdict}:"
        f" {each.finding}"
        for each in gated
        if each.verdict.verdict in (*verdicts.REGRESSED, verdicts.INCONCLUSIVE)
    ]
    if not gated:
        faults.append("none of the models under [regression] is in both; name one, as MODEL@RUN")
    if faults or lost:
        raise OverreadError(f"B does not pass the gate: {'; '.join([*faults, *lost])}")
