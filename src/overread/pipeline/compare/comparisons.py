"""Pairs of models put through the gate: what `overread compare` and a night both do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from overread.config.regression import RegressionSettings
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.core.verdicts import INCONCLUSIVE
from overread.marts.published import PublishedRun
from overread.pipeline.compare import reasons
from overread.pipeline.compare.gate import GateVerdict, count_tests, gate_verdict
from overread.pipeline.compare.regrading import regraded, with_replies
from overread.pipeline.compare.scored_models import ScoredModel
from overread.pipeline.compare.slices import Slice, answers, paired_slices
from overread.store.query import connect, literal


@dataclass(frozen=True)
class ComparisonPair:
    a: ScoredModel
    b: ScoredModel
    benchmarks: Collection[str]
    is_gated: bool


@dataclass(frozen=True)
class Comparison:
    """One pair on one benchmark."""

    a: ScoredModel
    b: ScoredModel
    is_gated: bool
    # Its `plain` items, pooled, on which the verdict rests.
    pooled: Slice
    verdict: GateVerdict
    cells: list[Slice]

    @property
    def grading_changed(self) -> bool:
        return self.a.grading != self.b.grading

    @property
    def model_changed(self) -> bool | None:
        return _differ(self.a.model_hash, self.b.model_hash)

    @property
    def fields(self) -> Row:
        """The verdict and its grounds as columns of `regressions`, in which A is the baseline."""
        cell = self.pooled
        rate_a, rate_b = cell.own_rates.get("hallucination", (None, None))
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
    wanted: Sequence[ComparisonPair],
    settings: RegressionSettings,
    *,
    detail: bool,
) -> list[Comparison]:
    used = sorted({side.run_id for each in wanted for side in (each.a, each.b)})
    schemas = {run_id: f"run_{number}" for number, run_id in enumerate(used)}
    measured = []
    with connect(
        "outcomes", **{schema: runs[run_id] for run_id, schema in schemas.items()}
    ) as connection:
        for each in wanted:
            sides, again = (each.a, each.b), _graded_apart(runs, each)
            own = [f"{schemas[side.run_id]}.outcomes" for side in sides]
            for at, side in enumerate(sides if again else ()):
                table = regraded(runs[side.run_id], side, runs[each.b.run_id], each.b.model, again)
                connection.register(f"regraded_{at}", table)
                own[at] = _with_regraded(own[at], f"regraded_{at}", side.model)
            a, b = (
                answers(relation, side.model, side.decoding, each.benchmarks)
                for relation, side in zip(own, sides, strict=True)
            )
            cells = paired_slices(connection, a, b, detail=detail)
            for benchmark in sorted(each.benchmarks):
                some = [cell for cell in cells if cell.benchmark == benchmark]
                empty = Slice(benchmark, PLAIN, None, None, None, 0, 0, 0, 0, {}, {})
                candidates = (cell for cell in some if cell.is_pooled and cell.condition == PLAIN)
                measured.append((each, next(candidates, empty), some))
    n_tests = count_tests([pooled for each, pooled, _ in measured if each.is_gated])
    findings = []
    for each, pooled, some in measured:
        a_side, b_side = each.a, each.b
        is_same = _differ(a_side.model_hash, b_side.model_hash) is False
        verdict = gate_verdict(pooled, settings, n_tests, is_same_model=is_same)
        if is_same and a_side.grading != b_side.grading and pooled.n_changed:
            # A classifier's thresholds and a family's convention are settled before it answers.
            verdict = replace(verdict, verdict=INCONCLUSIVE, basis=reasons.ASKING_CHANGED, moves=())
        findings.append(Comparison(a_side, b_side, each.is_gated, pooled, verdict, some))
    return findings


def _graded_apart(runs: Mapping[str, PublishedRun], pair: ComparisonPair) -> set[str]:
    """The benchmarks in which the two sides' written replies were read by different rules."""
    if pair.a.grading == pair.b.grading:
        return set()
    written = (with_replies(runs[side.run_id], side) for side in (pair.a, pair.b))
    return set().union(*written).intersection(pair.benchmarks, pair.a.versions, pair.b.versions)


def _with_regraded(stored: str, regraded: str, model: str) -> str:
    """An item that only this side has keeps its stored outcome, and is only counted."""
    return f"""(
        from {stored} where item_id not in (select item_id from {regraded})
        union all by name select * replace ({literal(model)} as model) from {regraded}
    )"""


def _differ(a: str | None, b: str | None) -> bool | None:
    return a != b if a and b else None
