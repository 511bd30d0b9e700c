"""The rows of a paper's table, and what must stand beneath it. Every run has the marts it reads."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from overread.core.errors import UsageError, suggest
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.marts.labels import Labels
from overread.marts.published import PublishedRun, benchmark_order
from overread.marts.skill import has_auroc
from overread.pipeline.compare.scored_models import scored_models

COLUMNS = (
    *("model", "is_control", "decoding", "benchmark", "source", "step", "part", "condition"),
    *("n_patients", "n_items", "n_unanswered", "n_excluded"),
    *("n_false_answered", "n_hallucinations", "hallucination_rate", "ci_low", "ci_high"),
    *("n_true_answered", "n_misses", "miss_rate", "miss_ci_low", "miss_ci_high"),
    *("accuracy", "accuracy_ci_low", "accuracy_ci_high"),
    *("cohort_patients", "cohort_studies", "benchmark_version", "model_hash", "run_id"),
)
# A run of an earlier release lacks these, and its table is as it was.
_SKILL = ("skill", "skill_ci_low", "skill_ci_high")


@dataclass(frozen=True)
class PaperTable:
    rows: list[Row]
    # The patients and studies that each benchmark asks about, by source. None is all of them.
    cohorts: dict[tuple[str, str | None], tuple[int, int]]
    labels: Callable[[str], Labels]
    caveats: dict[str, list[str]]
    # By benchmark, the findings that its items name.
    findings: Mapping[str, list[str]] = field(default_factory=dict)
    cautions: Sequence[str] = ()


def paper_table(
    run: PublishedRun,
    condition: str,
    models: Collection[str],
    benchmarks: Collection[str],
    *,
    detail: bool,
    by_finding: bool = False,
) -> PaperTable:
    def is_pooled(row: Row) -> bool:
        return run.labels_of(row["benchmark"]).is_pooled

    rows = list(filter(is_pooled, run.mart("pooled_rates")))
    rows += [row for row in run.mart("hallucination_rates") if detail or not is_pooled(row)]
    named = [row | {"condition": PLAIN} for row in run.mart("rates_by_finding")]
    if by_finding and not (named and condition == PLAIN):
        raise UsageError(
            f"run {run.manifest.run_id} has no rates by finding under '{condition}'; they are made"
            " for 'plain' by 'overread run', where items name a finding"
        )
    rows += named * by_finding
    if not rows:
        raise UsageError(
            f"run {run.manifest.run_id} has only open questions; see 'recall' in the"
            " table 'outcomes'"
        )
    for key, wanted in (("benchmark", benchmarks), ("model", models), ("condition", [condition])):
        known = {row[key] for row in rows}
        for name in set(wanted) - known:
            raise UsageError(f"there are no rates for the {key} '{name}'; {suggest(name, known)}")
        rows = [row for row in rows if not wanted or row[key] in wanted]
    cohorts = _cohorts(run, condition)
    hashes = {each.model: each.model_hash for each in scored_models(run)}
    for row in rows:
        counts = cohorts[row["benchmark"], row.get("source")]
        row |= zip(("cohort_patients", "cohort_studies"), counts, strict=True)
        row |= {"model_hash": hashes[row["model"]], "run_id": run.manifest.run_id}
        row["narrowed"] = run.night.get("narrowed")
    columns = (
        *COLUMNS,
        *(_SKILL if run.has_grading or any(row.get("skill") is not None for row in rows) else ()),
        *["finding"] * by_finding,
        *["narrowed"] * bool(rows[0]["narrowed"]),
        *["auroc"] * has_auroc(rows),
    )
    chosen = [{name: row.get(name) for name in columns} for row in rows]
    findings = {
        name: sorted({row["finding"] for row in named if row["benchmark"] == name})
        for name in run.benchmarks
    }
    ordered = sorted(chosen, key=_order)
    return PaperTable(ordered, cohorts, run.labels_of, run.caveats, findings, run.cautions)


def _order(row: Row) -> tuple[object, ...]:
    who = (row["is_control"], row["model"], row["decoding"] != "greedy", row["decoding"])
    where = (row.get("finding") or "", row["source"] or "", row["step"] or 0, row["part"] or "")
    return benchmark_order(row["benchmark"]), who, where


def _cohorts(run: PublishedRun, condition: str) -> dict[tuple[str, str | None], tuple[int, int]]:
    rows = run.rows(
        "select benchmark, source, count(distinct patient_id) as patients,"
        " count(distinct study_id) as n_studies"
        f" from ({run.items}) where condition = $condition"
        " group by grouping sets ((benchmark), (benchmark, source)) order by all",
        {"condition": condition},
    )
    return {(row["benchmark"], row["source"]): (row["patients"], row["n_studies"]) for row in rows}
