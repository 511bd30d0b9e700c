"""Criteria, thresholds, predictive values and sample sizes."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

from overread.core.tables import Row
from overread.marts.figures import Cell, FigureTable, Format, Lines
from overread.marts.formats import (
    NOTHING,
    STEPS,
    counted,
    model_name,
    percent,
    signed,
    spaced,
)
from overread.marts.published import PublishedRun

CRITERIA = (
    "A criterion is met if the whole 95% interval passes, and not met if the whole of it fails."
    " Otherwise there are too few cases to tell, which is no pass. Unanswered items count as wrong,"
    " and a model must be shown to read the picture."
)
SELECTIVE = (
    "The model takes an item only if it is at least this sure, and leaves the rest to a person. The"
    " threshold is chosen on half of the patients, and measured on the others. The items are"
    " balanced, so a clinic's shares would differ."
)
PREDICTIVE = (
    "How often the model is right when it calls a finding present, or absent, in a clinic where"
    " this share of films has it. It assumes that the clinic's films are as hard as these."
)
SAMPLE_SIZES = (
    "The patients needed to show a difference 4 times in 5, in each of two groups or for two models"
    " that err independently. It allows for how alike one patient's answers are here."
)
_VERDICTS = {
    "met": Cell("Met", tone="good"),
    "not_met": Cell("Not met", tone="danger"),
    "too_few_cases": Cell("Too few cases", tone="warning"),
    "not_tested": Cell("Not tested", tone="warning"),
}


def estimate(row: Row, name: str, form: Format = percent, prefix: str | None = None) -> Cell:
    prefix = f"{name}_" if prefix is None else prefix
    if row[name] is None:
        return Cell(NOTHING)
    return Cell(
        form(row[name]), f"[{form(row[f'{prefix}ci_low'])}, {form(row[f'{prefix}ci_high'])}]"
    )


def criteria_table(
    run: PublishedRun, rows: Sequence[Row], *, names_model: bool = True
) -> FigureTable:
    lines: Lines = []
    for row in sorted(rows, key=itemgetter("model", "decoding", "number")):
        is_gap = row["measure"] == "subgroup_gap"
        basis = []
        if row["n_patients"]:
            basis.append(counted(row["n_patients"], "patient") + " in the smallest group" * is_gap)
        untested = row.get("n_untested") or 0
        counts = {"unanswered": (row["n_unanswered"] or 0) - untested, "not tested": untested}
        basis += (f"{count:,} {name}" for name, count in counts.items() if count)
        lines.append(
            [
                *[model_name(row)] * names_model,
                Cell(row["criterion"], run.title(row["benchmark"]) if row["benchmark"] else ""),
                replace(_VERDICTS[row["verdict"]], detail=row["reason"] or ""),
                estimate(row, "value", percent if row["measure"].endswith("rate") else signed, ""),
                Cell("", "; ".join(basis)),
            ]
        )
    return FigureTable((*["Model"] * names_model, "Criterion", "Verdict", "Measured", "On"), lines)


def selective_table(rows: Sequence[Row]) -> FigureTable:
    """A row for each step, and a column for each error rate."""
    rates = sorted({row["error_rate"] for row in rows})
    cells = {(row["step"] or 0, row["error_rate"]): _taken(row) for row in rows}
    steps = sorted({step for step, _ in cells})
    lines: Lines = [[STEPS.get(at, "All"), *(cells[at, rate] for rate in rates)] for at in steps]
    return FigureTable(("Items", *(f"Taken at {100 * rate:g}% wrong" for rate in rates)), lines)


def _taken(row: Row) -> Cell:
    if row["threshold"] is None:
        return Cell("None", "no threshold is shown to hold it")
    detail = f"if {percent(row['threshold'])} sure; {percent(row['risk'])} were wrong"
    return Cell(percent(row["coverage"]), detail)


def predictive_table(rows: Sequence[Row]) -> FigureTable:
    lines: Lines = [
        [
            Cell(spaced(row["finding"]), counted(row["n_patients"], "patient")),
            f"{100 * row['prevalence']:g}%",
            *(estimate(row, name) for name in ("sensitivity", "specificity", "ppv", "npv")),
        ]
        for row in sorted(rows, key=itemgetter("finding", "prevalence"))
    ]
    names = ("Finding", "Prevalence", "Sensitivity", "Specificity")
    return FigureTable((*names, "Right if it says present", "Right if it says absent"), lines)


def sample_size_table(rows: Sequence[Row]) -> FigureTable:
    differences = sorted({row["difference"] for row in rows})
    needed = {(row["measure"], row["difference"]): row["n_patients_needed"] for row in rows}
    lines: Lines = [
        [spaced(measure).capitalize(), have, *(needed[measure, each] for each in differences)]
        for measure, have in {row["measure"]: row["n_patients"] for row in rows}.items()
    ]
    return FigureTable(
        ("Measure", "Patients now", *(f"Needed for {each:g}" for each in differences)), lines
    )
