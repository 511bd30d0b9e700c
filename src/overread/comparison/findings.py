"""Pairs of answerers put through the gate: what `overread compare` and a night both do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from overread.comparison import outcomes
from overread.comparison.cells import PLAIN, Cell, answers, cells_of
from overread.comparison.gate import Verdict, count_tests, judge
from overread.comparison.settings import RegressionSettings
from overread.comparison.sides import Answerer
from overread.store import Manifest, Store
from overread.store.query import connect, literal


@dataclass(frozen=True)
class Wanted:
    a: Answerer
    b: Answerer
    benchmarks: Collection[str]
    is_gated: bool


@dataclass(frozen=True)
class Finding:
    """One pair on one benchmark."""

    a: Answerer
    b: Answerer
    is_gated: bool
    # Its `plain` items, pooled, on which the verdict rests.
    pooled: Cell
    verdict: Verdict
    cells: list[Cell]

    @property
    def model_changed(self) -> bool | None:
        return _differ(self.a.model_hash, self.b.model_hash)


def find(
    store: Store,
    runs: Mapping[str, Manifest],
    wanted: Sequence[Wanted],
    settings: RegressionSettings,
    *,
    detail: bool,
) -> list[Finding]:
    used = sorted({side.run_id for each in wanted for side in (each.a, each.b)})
    schemas = {run_id: f"run_{number}" for number, run_id in enumerate(used)}
    shards = {
        schema: {
            name: keys for name, keys in runs[run_id].tables.items() if name in outcomes.TABLES
        }
        for run_id, schema in schemas.items()
    }
    measured = []
    with connect(store, **shards) as connection:
        for schema, tables in shards.items():
            outcomes.create_outcomes(connection, schema, tables)
        for each in wanted:
            chosen = f" and benchmark in ({', '.join(map(literal, each.benchmarks))})"
            a, b = (
                answers(schemas[side.run_id], side.model, side.decoding) + chosen
                for side in (each.a, each.b)
            )
            cells = cells_of(connection, a, b, detail=detail)
            for benchmark in sorted(each.benchmarks):
                own = [cell for cell in cells if cell.benchmark == benchmark]
                empty = Cell(benchmark, PLAIN, None, None, None, 0, 0, 0, 0, {}, {})
                candidates = (cell for cell in own if cell.is_pooled and cell.condition == PLAIN)
                measured.append((each, next(candidates, empty), own))
    n_tests = count_tests([pooled for each, pooled, _ in measured if each.is_gated])
    findings = []
    for each, pooled, own in measured:
        a_side, b_side = each.a, each.b
        is_same = _differ(a_side.model_hash, b_side.model_hash) is False
        verdict = judge(pooled, settings, n_tests, is_same_model=is_same)
        findings.append(Finding(a_side, b_side, each.is_gated, pooled, verdict, own))
    return findings


def _differ(a: str | None, b: str | None) -> bool | None:
    return a != b if a and b else None
