"""The rows of a paper's table, and what must stand beneath it. Every run has the marts it reads."""

from collections.abc import Collection
from dataclasses import dataclass

from overread.comparison.sides import answerers_of
from overread.errors import UsageError, suggest
from overread.store import Manifest, Store
from overread.store.query import query
from overread.store.versions import ITEM_TABLES
from overread.tables import UNPOOLED, Row

COLUMNS = (
    *("model", "is_control", "decoding", "benchmark", "source", "step", "part", "condition"),
    *("n_patients", "n_items", "n_unanswered", "n_excluded"),
    *("n_false_answered", "n_hallucinations", "hallucination_rate", "ci_low", "ci_high"),
    *("n_true_answered", "n_misses", "miss_rate", "miss_ci_low", "miss_ci_high"),
    *("accuracy", "accuracy_ci_low", "accuracy_ci_high"),
    *("cohort_patients", "cohort_studies", "benchmark_version", "model_hash", "run_id"),
)


@dataclass(frozen=True)
class Paper:
    rows: list[Row]
    # The patients and studies that each benchmark asks about, by source. None is all of them.
    cohorts: dict[tuple[str, str | None], tuple[int, int]]


def paper_of(
    store: Store,
    run: Manifest,
    condition: str,
    models: Collection[str],
    benchmarks: Collection[str],
    *,
    detail: bool,
) -> Paper:
    pooled, fine = (
        store.read(mart, run.tables[mart]).to_pylist()
        for mart in ("pooled_rates", "hallucination_rates")
    )
    rows = [row for row in pooled if row["benchmark"] not in UNPOOLED]
    rows += [row for row in fine if detail or row["benchmark"] in UNPOOLED]
    if not rows:
        raise UsageError(f"run {run.run_id} has only open questions; see the table 'vqa_scores'")
    for key, wanted in (("benchmark", benchmarks), ("model", models), ("condition", [condition])):
        known = {row[key] for row in rows}
        for name in set(wanted) - known:
            raise UsageError(f"there are no rates for the {key} '{name}'; {suggest(name, known)}")
        rows = [row for row in rows if not wanted or row[key] in wanted]
    cohorts = _cohorts(store, run, condition)
    hashes = {each.model: each.model_hash for each in answerers_of(store, run)}
    for row in rows:
        counts = cohorts[row["benchmark"], row.get("source")]
        row |= zip(("cohort_patients", "cohort_studies"), counts, strict=True)
        row |= {"model_hash": hashes[row["model"]], "run_id": run.run_id}
    chosen = [{name: row.get(name) for name in COLUMNS} for row in rows]
    return Paper(sorted(chosen, key=_order), cohorts)


def _order(row: Row) -> tuple[object, ...]:
    who = (row["is_control"], row["model"], row["decoding"] != "greedy", row["decoding"])
    where = (row["source"] or "", row["step"] or 0, row["part"] or "")
    return row["benchmark"] != "steps", row["benchmark"], who, where


def _cohorts(
    store: Store, run: Manifest, condition: str
) -> dict[tuple[str, str | None], tuple[int, int]]:
    items = " union all ".join(
        f"select benchmark, source, patient_id, study_id, condition from {name}"
        for name in ITEM_TABLES
        if name in run.tables
    )
    sql = (
        "select benchmark, source, count(distinct patient_id), count(distinct study_id)"
        f" from ({items}) where condition = $condition"
        " group by grouping sets ((benchmark), (benchmark, source)) order by all"
    )
    with query(store, sql, run, condition=condition) as result:
        return {(row[0], row[1]): (row[2], row[3]) for row in result.fetchall()}
