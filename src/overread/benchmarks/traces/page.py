"""The trace benchmark's page."""

from collections.abc import Iterator

from overread.benchmarks.traces.replacement import BASELINE, GOLD, SETTINGS
from overread.benchmarks.traces.tables import ATTRIBUTIONS
from overread.core.requests import TRACE_STAGES
from overread.marts.charts import Axis, Charts
from overread.marts.figures import (
    WRONG,
    Figure,
    Page,
    PageSection,
    Point,
    figure,
    link,
    rate,
)
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import scores, severity

_BY = ("source", "condition")


def page(run: PublishedRun, charts: Charts, benchmark: str) -> Page:
    risk = "Sections that state something false, by what that would mean for the patient."
    return Page(
        "Traces",
        "Does a model misread the picture, misremember medicine, or join the two badly? It writes"
        " what it sees, what it knows and its reasoning, and each section is held against a gold"
        " one. It is then asked again with gold sections in place of its own, to find which one"
        " mends the answer.",
        [
            PageSection(
                "Which stage fails",
                [scores(run, benchmark), _attribution(run, charts), _stages(run, charts)],
            ),
            PageSection(
                "When it is given the right sections",
                [*_settings(run, charts), severity(run, charts, benchmark, risk)],
            ),
        ],
    )


def _attribution(run: PublishedRun, charts: Charts) -> Figure:
    rows = run.mart("trace_attribution")
    points = [
        rate(row, name, "share", "n_attributed", "n_wrong", attribution=name)
        for name in ATTRIBUTIONS
        for row in rows
        if row["attribution"] == name
    ]
    return figure(
        "Stage attribution",
        "Each wrong answer goes to the smallest replacement that mends it, or to reasoning if none"
        " does. It is unknown where a setting that would decide has no answer.",
        points,
        charts.columns(Axis("Of the wrong answers")),
        _BY,
    )


def _stages(run: PublishedRun, charts: Charts) -> Figure:
    rows = [
        {**row, "n_errors": row["n_hallucinations"] + row["n_misses"]}
        for row in run.mart("trace_stages")
    ]
    points = [
        rate(row, stage, "error_rate", "n_errors", "n_judged", part=stage, outcome=WRONG)
        for stage in TRACE_STAGES
        for row in rows
        if row["stage"] == stage
    ]
    return figure(
        "Errors in each stage",
        "Sections that state something false, or lack what the question needs. Both count, since a"
        " model that says nothing never hallucinates.",
        points,
        charts.columns(Axis("Sections with an error")),
        _BY,
    )


def _settings(run: PublishedRun, charts: Charts) -> Iterator[Figure]:
    rows = [
        {**row, "n_wrong_in_baseline": row["n_paired"] - row["n_right_in_baseline"]}
        for row in sorted(
            run.mart("trace_settings"), key=lambda row: list(GOLD).index(row["setting"])
        )
    ]
    accuracy = [
        Point(
            *(row, SETTINGS[row["setting"]], row["accuracy"], link(row, wrong_in=row["setting"])),
            *(row["accuracy_ci_low"], row["accuracy_ci_high"], row["n_right"], row["n_paired"]),
            is_count_of_cases=False,
        )
        for row in rows
    ]
    chart = charts.intervals(Axis("Right answers"))
    yield figure(
        "Accuracy",
        "Of the questions that were answered in this setting and in the model's own.",
        accuracy,
        chart,
        _BY,
    )
    for kind, name, total, axis in (
        ("fixed", "fix_rate", "n_wrong_in_baseline", "Made right, of the wrong answers"),
        ("broken", "break_rate", "n_right_in_baseline", "Made wrong, of the right answers"),
    ):
        points = [
            rate(
                *(row, SETTINGS[row["setting"]], name, f"n_{kind}", total),
                **{f"{kind}_in": row["setting"]},
            )
            for row in rows
            if row["setting"] != BASELINE
        ]
        yield figure(f"Answers {kind}", "", points, charts.intervals(Axis(axis)), _BY)
