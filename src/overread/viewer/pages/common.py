"""Figures that several benchmarks have."""

from collections.abc import Sequence
from dataclasses import replace

from overread.tables import Row
from overread.viewer.charts import Axis, Charts
from overread.viewer.figures import Figure, Panel, figure, hallucination, rate, split
from overread.viewer.pages.scoreboard import CAPTIONS, headline_rates, scoreboard
from overread.viewer.published import Published
from overread.viewer.wording import STEPS, spaced


def scores(run: Published, benchmark: str) -> Figure:
    panels = [
        Panel(scoreboard(run, benchmark, rows), None, choices)
        for choices, rows in split(headline_rates(run, benchmark), ("source",), dict)
    ]
    return Figure("Rates", CAPTIONS.get(benchmark, CAPTIONS["steps"]), panels, is_wide=True)


def in_step(row: Row, name: str) -> str:
    """A label that says the step too, where there is one."""
    return f"{spaced(name)} (step {row['step']})" if row.get("step") else spaced(name)


def step_label(row: Row) -> str:
    return f"{row['source']} · {STEPS.get(row['step'], 'all')}"


def severity(run: Published, charts: Charts, benchmark: str, caption: str) -> Figure:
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
            outcome="hallucination,unjudged" if benchmark == "reports" else "hallucination",
        )
        for row in run.mart("hallucination_severity", benchmark=benchmark, condition="plain")
    ]
    chart = charts.intervals(Axis("Of those at risk"))
    # Elsewhere a category belongs to one part.
    by = ("source", "part", "severity") if benchmark == "reports" else ("source", "severity")
    return figure("Errors by severity", caption, points, chart, by)


def trade_off(charts: Charts, rows: Sequence[Row]) -> Figure:
    points = [
        replace(hallucination(row), x=row["miss_rate"])
        for row in rows
        if row["miss_rate"] is not None
    ]
    chart = charts.scatter(Axis("Miss"), Axis("Hallucination"), guide=(0, 1, 1, 0))
    return figure(
        "Hallucination against miss",
        "Lower left is better. A model that ignores the picture lies on the dotted line, wherever"
        " its habit of saying yes puts it.",
        points,
        chart,
        (),
    )
