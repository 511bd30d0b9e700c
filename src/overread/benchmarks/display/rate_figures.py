"""Figures that several benchmarks have."""

from overread.benchmarks.display.charts import Axis, Charts
from overread.benchmarks.display.figures import (
    Figure,
    Page,
    PageSection,
    Panel,
    figure,
    rate,
    split,
)
from overread.benchmarks.display.formats import STEPS, spaced
from overread.benchmarks.display.published import PublishedRun
from overread.benchmarks.display.scoreboard import headline_rates, scoreboard
from overread.core.tables import Row


def scores(run: PublishedRun, benchmark: str) -> Figure:
    panels = [
        Panel(scoreboard(run, benchmark, rows), None, choices)
        for choices, rows in split(headline_rates(run, benchmark), ("source",), dict)
    ]
    return Figure("Rates", run.labels_of(benchmark).caption, panels, is_wide=True)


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
            outcome="hallucination,unjudged" if is_free_text else "hallucination",
        )
        for row in run.mart("hallucination_severity", benchmark=benchmark, condition="plain")
    ]
    chart = charts.intervals(Axis("Of those at risk"))
    # Elsewhere a category belongs to one part.
    by = ("source", "part", "severity") if is_free_text else ("source", "severity")
    return figure("Errors by severity", caption, points, chart, by)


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
