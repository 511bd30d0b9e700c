"""Putting pairs of models through the gate, as `overread compare` and a night both do."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from overread.config.regression import RegressionSettings
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.core.verdicts import INCONCLUSIVE
from overread.marts.published import PublishedRun
from overread.pipeline.compare import reasons
from overread.pipeline.compare.gate import GateVerdict, count_tests, gate_verdict
from overread.pipeline.compare.regrading import regraded, with_replies
from overread.pipeline.compare.scored_models import ScoredModel, differ
from overread.pipeline.compare.slices import (
    FOR_GATE,
    IN_DETAIL,
    Slice,
    paired_slices,
    stored_outcomes,
)
from overread.store.query import connect


@dataclass(frozen=True)
class ComparisonPair:
    a: ScoredModel
    b: ScoredModel
    benchmarks: Collection[str]
    is_gated: bool


@dataclass(frozen=True)
class Comparison:
    """The result of one pair on one benchmark."""

    a: ScoredModel
    b: ScoredModel
    is_gated: bool
    # The verdict rests on this cell, which pools the benchmark's `plain` items.
    pooled: Slice
    verdict: GateVerdict
    cells: list[Slice]

    @property
    def grading_changed(self) -> bool:
        return self.a.grading != self.b.grading

    @property
    def model_changed(self) -> bool | None:
        return differ(self.a.model_hash, self.b.model_hash)

    @property
    def fields(self) -> Row:
        """The verdict and its grounds as columns of `regressions`, in which A is the baseline."""
        cell = self.pooled
        rate_a, rate_b = cell.published_rates.get("hallucination", (None, None))
        row = vars(self.verdict) | {
            "is_standing": False,
            "baseline_run_id": self.a.run_id,
            "model_changed": self.model_changed,
            "grading_changed": self.grading_changed,
            "n_shared": cell.n_shared,
            "n_added": cell.n_only_b,
            "n_removed": cell.n_only_a,
            "n_changed": cell.n_changed,
            "baseline_model_hash": self.a.model_hash,
            "model_hash": self.b.model_hash,
            "baseline_version": self.a.versions.get(cell.benchmark),
            "benchmark_version": self.b.versions.get(cell.benchmark),
            "baseline_hallucination_rate": rate_a,
            "hallucination_rate": rate_b,
        }
        for name in ("hallucination", "miss", "unanswered"):
            paired = cell.measures.get(name)
            values = (paired.difference, *paired.interval) if paired else (None, None, None)
            columns = (f"{name}_change{end}" for end in ("", "_ci_low", "_ci_high"))
            row |= zip(columns, values, strict=True)
        return row

    @property
    def finding(self) -> str:
        return reasons.finding(self.fields)

    @property
    def cause(self) -> str:
        a, b = self.a, self.b
        is_one_model = a.run_id != b.run_id and (a.model, a.decoding) == (b.model, b.decoding)
        return reasons.cause(self.fields, is_one_model=is_one_model)


def compare_pairs(
    runs: Mapping[str, PublishedRun],
    pairs: Sequence[ComparisonPair],
    settings: RegressionSettings,
    *,
    detail: bool,
) -> list[Comparison]:
    """Compare each pair on its benchmarks. Without `detail`, only the gate's cell is made."""
    schemas = {run_id: f"run_{number}" for number, run_id in enumerate(runs)}
    sliced = []
    with connect("outcomes", **{schemas[name]: run for name, run in runs.items()}) as connection:
        for pair in pairs:
            a, b = _sides(connection, runs, schemas, pair)
            if not detail:
                a, b = (f"from ({side}) where condition = 'plain'" for side in (a, b))
            slices = paired_slices(connection, a, b, IN_DETAIL if detail else FOR_GATE)
            for benchmark in sorted(pair.benchmarks):
                cells = [cell for cell in slices.values() if cell.benchmark == benchmark]
                key = (benchmark, PLAIN, None, None, None)
                pooled = slices.get(key) or Slice(*key, 0, 0, 0, 0, {}, {})
                sliced.append((pair, pooled, cells))
    n_tests = count_tests([pooled for pair, pooled, _ in sliced if pair.is_gated])
    comparisons = []
    for pair, pooled, cells in sliced:
        is_same = differ(pair.a.model_hash, pair.b.model_hash) is False
        verdict = gate_verdict(pooled, settings, n_tests, is_same_model=is_same)
        if is_same and pair.a.grading != pair.b.grading and pooled.n_changed:
            # A classifier's thresholds and a family's convention are settled before it answers.
            verdict = replace(verdict, verdict=INCONCLUSIVE, basis=reasons.ASKING_CHANGED, moves=())
        comparisons.append(Comparison(pair.a, pair.b, pair.is_gated, pooled, verdict, cells))
    return comparisons


def _sides(
    connection: DuckDBPyConnection,
    runs: Mapping[str, PublishedRun],
    schemas: Mapping[str, str],
    pair: ComparisonPair,
) -> Iterator[str]:
    """Select A's outcomes and then B's, graded again where their runs graded differently."""
    to_regrade = _graded_apart(runs, pair)
    for fresh, side in (("regraded_a", pair.a), ("regraded_b", pair.b)):
        outcomes = stored_outcomes(schemas[side.run_id], side.model, side.decoding, pair.benchmarks)
        if to_regrade:
            table = regraded(runs[side.run_id], side, runs[pair.b.run_id], pair.b.model, to_regrade)
            connection.register(fresh, table)
            # An item that only this side has keeps its stored outcome, and is only counted.
            outcomes = f"from ({outcomes}) anti join {fresh} using (item_id) union all from {fresh}"
        yield outcomes


def _graded_apart(runs: Mapping[str, PublishedRun], pair: ComparisonPair) -> set[str]:
    """Name the benchmarks in which the two sides' written replies were read by different rules."""
    if pair.a.grading == pair.b.grading:
        return set()
    written = (with_replies(runs[side.run_id], side) for side in (pair.a, pair.b))
    return set().union(*written).intersection(pair.benchmarks, pair.a.versions, pair.b.versions)
