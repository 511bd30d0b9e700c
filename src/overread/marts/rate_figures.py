"""Figures that several benchmarks have."""

from collections.abc import Sequence

from overread.core.requests import DENIED_FINDING
from overread.core.tables import Row
from overread.marts.charts import Axis, Charts
from overread.marts.figures import (
    WRONG,
    Cell,
    Figure,
    FigureTable,
    Lines,
    Page,
    PageSection,
    Panel,
    figure,
    hallucination,
    miss,
    rate,
    skill,
    split,
)
from overread.marts.formats import STEPS, counted, model_name, spaced
from overread.marts.published import PublishedRun
from overread.marts.scoreboard import (
    rate_cell,
    scoreboard,
    skill_cell,
    with_all_sources,
)
from overread.marts.skill import has_skill


def scores(run: PublishedRun, benchmark: str) -> Figure:
    panels = [
        Panel(scoreboard(run, benchmark, rows), None, choices)
        for choices, rows in split(with_all_sources(run, benchmark), ("source",), dict)
    ]
    labels = run.labels_of(benchmark)
    return Figure("Rates", f"{labels.caption} {labels.denominators}".strip(), panels, is_wide=True)


def rate_headings(run: PublishedRun, rows: Sequence[Row]) -> tuple[str, ...]:
    return (*["Skill"] * has_skill(rows), *run.labels_of(rows[0]["benchmark"]).headings)


def rate_cells(run: PublishedRun, row: Row, rows: Sequence[Row], **filters: str) -> list[Cell]:
    """Under those headings, for one row of a mart of `plain` rates."""
    row, missed = row | {"condition": "plain"}, run.labels_of(row["benchmark"]).miss_cases
    return [
        *[skill_cell(skill(row, "", "skill", **filters))] * has_skill(rows),
        rate_cell(hallucination(row, "", **filters), "hallucination"),
        rate_cell(miss(row, cases={**missed, **filters}), "miss"),
    ]


def step_table(run: PublishedRun, rows: Sequence[Row]) -> FigureTable:
    """Of rows of `rates_by_step`."""
    lines: Lines = []
    for name in (models := sorted(set(map(model_name, rows)))):
        lines += [[Cell(name)]] * (len(models) > 1)
        for row in sorted(
            (row for row in rows if model_name(row) == name), key=lambda row: row["step"]
        ):
            step = Cell(
                STEPS.get(row["step"], str(row["step"])), counted(row["n_patients"], "patient")
            )
            lines.append([step, *rate_cells(run, row, rows)])
    return FigureTable(("Step", *rate_headings(run, rows)), lines)


def finding_table(run: PublishedRun, rows: Sequence[Row]) -> FigureTable:
    """Of one model's rows of `rates_by_finding`."""
    lines: Lines = [
        [
            Cell(spaced(row["finding"]), counted(row["n_patients"], "patient")),
            *(
                _written_cells(row, rows)
                if row.get("is_free_text")
                else rate_cells(run, row, rows, names=row["finding"])
            ),
        ]
        for row in rows
        if row["n_answered"]
    ]
    return FigureTable(("Finding", *rate_headings(run, rows)), lines)


def _written_cells(row: Row, rows: Sequence[Row]) -> list[Cell]:
    """A written report names no one finding, so its cases are found by their errors."""
    row, about = row | {"condition": "plain"}, {"finding": row["finding"]}
    return [
        *[skill_cell(skill(row))] * has_skill(rows),
        rate_cell(hallucination(row, "", category="fabrication", **about), "hallucination"),
        rate_cell(miss(row, cases={"outcome": WRONG, "category": "omission", **about}), "miss"),
    ]


def in_step(row: Row, name: str) -> str:
    """A label that says the step too, where there is one."""
    return f"{spaced(name)} (step {row['step']})" if row.get("step") else spaced(name)


def step_label(row: Row) -> str:
    return f"{row['source']} · {STEPS.get(row['step'], 'all')}"


def severity(
    run: PublishedRun, charts: Charts, benchmark: str, caption: str, *, is_free_text: bool = False
) -> Figure:
    points = [
        rate(
            row,
            in_step(row, row["category"]),
            "rate",
            "n_errors",
            "n_at_risk",
            "",
            category=row["category"],
            severity=row["severity"],
            # The rules' errors in an unjudged answer count here, though in no overall rate.
            outcome=f"{WRONG},unjudged" if is_free_text else _outcome_of(row),
        )
        for row in run.mart("hallucination_severity", benchmark=benchmark, condition="plain")
    ]
    chart = charts.intervals(Axis("Of those at risk"))
    # Elsewhere a category belongs to one part.
    by = ("source", "part", "severity") if is_free_text else ("source", "severity")
    return figure("Errors by severity", caption, points, chart, by)


def _outcome_of(row: Row) -> str:
    """A rejected true statement has its false twin's category, and is not in this mart."""
    return "miss" if row["category"] == DENIED_FINDING else "hallucination"


def default_page(run: PublishedRun, charts: Charts, benchmark: str) -> Page:
    figures = [
        scores(run, benchmark),
        severity(run, charts, benchmark, "Wrong answers, by what each would mean for the patient."),
    ]
    return Page(
        run.title(benchmark),
        "How often is a model wrong, and how dangerously?",
        [PageSection("", figures)],
    )
