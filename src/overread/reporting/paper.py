"""A paper's table of the rates, and what must stand beneath it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import itemgetter

from overread.core.errors import UsageError, suggest
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.marts.columns import ITEMS, PATIENTS, Column, Measure
from overread.marts.formats import STEPS, model_label, spaced
from overread.marts.labels import Labels
from overread.marts.published import PublishedRun, benchmark_order
from overread.marts.skill import auroc, skill_warning
from overread.pipeline.compare.scored_models import scored_models
from overread.reporting.render.files import latex, markdown

COLUMNS = (
    *("model", "is_control", "decoding", "benchmark", "source", "step", "part", "condition"),
    *("n_patients", "n_items", "n_unanswered", "n_excluded"),
    *("n_false_answered", "n_hallucinations", "hallucination_rate", "ci_low", "ci_high"),
    *("n_true_answered", "n_misses", "miss_rate", "miss_ci_low", "miss_ci_high"),
    *("accuracy", "accuracy_ci_low", "accuracy_ci_high"),
    *("cohort_patients", "cohort_studies", "benchmark_version", "model_hash", "run_id"),
)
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
    hashes = {scored.model: scored.model_hash for scored in scored_models(run)}
    for row in rows:
        counts = cohorts[row["benchmark"], row.get("source")]
        row |= zip(("cohort_patients", "cohort_studies"), counts, strict=True)
        row |= {"model_hash": hashes[row["model"]], "run_id": run.manifest.run_id}
        row["narrowed"] = run.night.get("narrowed")
    columns = (
        *COLUMNS,
        *(_SKILL if _has_skill(run.mart("pooled_rates")) else ()),
        *["finding"] * by_finding,
        *["narrowed"] * bool(rows[0]["narrowed"]),
        *["auroc"] * any(auroc(row) is not None for row in rows),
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


def paper_text(paper: PaperTable, form: str) -> str:
    """Write a table for each benchmark, in "markdown" or "latex"."""
    write = markdown if form == "markdown" else latex
    groups = (list(rows) for _, rows in groupby(paper.rows, itemgetter("benchmark")))
    return "\n\n".join(
        write(list(_columns(rows)), rows, " ".join(_notes(paper, rows))) for rows in groups
    )


class _Percent(Measure):
    """A rate as journals print it: 48.1 (40.0, 56.0)."""

    def interval(self, row: Row) -> str:
        return f"({', '.join(map(self.form, self.ends(row)))})"


def _columns(rows: Sequence[Row]) -> Iterator[Column]:
    yield Column("Model", model_label)
    if is_split := any(row["source"] for row in rows):
        yield Column("Source", lambda row: row["source"] or "all")
        heading = "Step" if any(row["step"] for row in rows) else "Part"
        yield Column(heading, lambda row: str(row["step"] or row["part"] or "all"))
    if any(row.get("finding") for row in rows):
        yield Column("Finding", partial(_finding, names_part=not is_split))
    yield from (PATIENTS, ITEMS, Column("Unanswered", "n_unanswered"))
    rate = partial(_Percent, form=lambda share: f"{100 * share:z.1f}", nothing="n/a")
    yield rate("Hallucination", "hallucination_rate", ci="ci")
    yield rate("Miss", "miss_rate", ci="miss_ci")
    yield rate("Accuracy", "accuracy")
    if _has_skill(rows):
        yield rate("Skill", "skill")


def _has_skill(rows: Sequence[Row]) -> bool:
    return any(row.get("skill") is not None for row in rows)


def _finding(row: Row, names_part: bool) -> str:
    if not row["finding"]:
        return "all"
    return spaced(row["finding"]) + (
        f" ({spaced(row['part'])})" if row["part"] and names_part else ""
    )


def _notes(paper: PaperTable, rows: Sequence[Row]) -> Iterator[str]:
    first = rows[0]
    benchmark = first["benchmark"]
    yield f"Benchmark {benchmark}, version {first['benchmark_version']},"
    yield f"condition {first['condition']}, run {first['run_id']}."
    yield from paper.cautions
    yield paper.labels(benchmark).table_note
    if any(row["step"] for row in rows):
        yield f"Steps: {', '.join(STEPS.values()).lower()}."
    if findings := paper.findings.get(benchmark):
        yield f"Findings asked about: {', '.join(map(spaced, findings))}."
    if _has_skill(rows):
        yield "Skill: 100 less both rates, which is 0 for a model that ignores the picture."
    for row in (
        row for row in rows if not (row["is_control"] or row["source"] or row.get("finding"))
    ):
        if _has_skill([row]) and (warning := skill_warning(row)):
            yield f"{model_label(row)} {warning}."
    yield "Percent (95% interval, with the patient as the unit). Unanswered items are in no rate."
    cohort = (
        f"{source}, {patients:,} patients and {studies:,} studies"
        for (name, source), (patients, studies) in paper.cohorts.items()
        if name == benchmark and source
    )
    yield f"Cohort: {'; '.join(cohort)}."
    if trained := sorted({row["model"] for row in rows if row["n_excluded"]}):
        yield f"Scored without their training patients: {', '.join(trained)}."
    for model in dict.fromkeys(row["model"] for row in rows):
        yield from (f"{model}: {caveat.partition(';')[0]}." for caveat in paper.caveats[model])
    hashes = {row["model"]: row["model_hash"] or "not on record" for row in rows}
    yield f"Model hashes: {'; '.join(map(' '.join, hashes.items()))}."
