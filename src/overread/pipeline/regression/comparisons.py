"""Pairs of models put through the gate: what `overread compare` and a night both do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from overread.benchmarks.display.published import PublishedRun
from overread.config.regression import RegressionSettings
from overread.core.requests import PLAIN
from overread.pipeline.regression.gate import GateVerdict, count_tests, gate_verdict
from overread.pipeline.regression.scored_models import ScoredModel
from overread.pipeline.regression.slices import Slice, answers, paired_slices
from overread.store.query import connect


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
    def model_changed(self) -> bool | None:
        return _differ(self.a.model_hash, self.b.model_hash)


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
            a, b = (
                answers(schemas[side.run_id], side.model, side.decoding, each.benchmarks)
                for side in (each.a, each.b)
            )
            cells = paired_slices(connection, a, b, detail=detail)
            for benchmark in sorted(each.benchmarks):
                own = [cell for cell in cells if cell.benchmark == benchmark]
                empty = Slice(benchmark, PLAIN, None, None, None, 0, 0, 0, 0, {}, {})
                candidates = (cell for cell in own if cell.is_pooled and cell.condition == PLAIN)
                measured.append((each, next(candidates, empty), own))
    n_tests = count_tests([pooled for each, pooled, _ in measured if each.is_gated])
    findings = []
    for each, pooled, own in measured:
        a_side, b_side = each.a, each.b
        is_same = _differ(a_side.model_hash, b_side.model_hash) is False
        verdict = gate_verdict(pooled, settings, n_tests, is_same_model=is_same)
        findings.append(Comparison(a_side, b_side, each.is_gated, pooled, verdict, own))
    return findings


def _differ(a: str | None, b: str | None) -> bool | None:
    return a != b if a and b else None
