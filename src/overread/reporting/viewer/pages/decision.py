"""What a decision about a model needs, beyond its rates."""

from collections.abc import Callable, Sequence
from functools import partial

from overread.core.tables import Row
from overread.marts.charts import Axis, Charts
from overread.marts.figures import (
    Cell,
    Figure,
    FigureTable,
    Page,
    PageSection,
    Panel,
    Point,
    figure,
    split,
)
from overread.marts.formats import percent
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import finding_table
from overread.reporting.decision import subgroups, tables

_BY = ("benchmark", "part", "model")


def page(run: PublishedRun, charts: Charts) -> Page:
    def listed(
        title: str, caption: str, mart: str, table: Callable[[Sequence[Row]], FigureTable]
    ) -> Figure:
        panels = [
            Panel(table(own), None, choices) for choices, own in split(run.mart(mart), _BY, dict)
        ]
        return Figure(title, caption, [each for each in panels if each.table.rows], is_wide=True)

    unset = [Cell("The config has no [[criteria]]; see docs/how-to/decide.md.")]
    by_finding = "From the items that name each finding."
    return Page(
        "Decision",
        "Is a model good enough, for whom, and on which cases? 'overread card' puts this on paper.",
        [
            PageSection(
                "Acceptance criteria", [criteria(run)], [] if run.mart("acceptance") else unset
            ),
            PageSection(
                "For whom",
                [
                    listed("Gaps", subgroups.GAPS, "subgroup_gaps", subgroups.gap_table),
                    listed(
                        "Subgroups",
                        subgroups.SUBGROUPS,
                        "subgroup_rates",
                        partial(subgroups.subgroup_table, run),
                    ),
                ],
            ),
            PageSection(
                "For which findings",
                [
                    listed("Findings", by_finding, "rates_by_finding", partial(finding_table, run)),
                    listed(
                        "Predictive values",
                        tables.PREDICTIVE,
                        "predictive_values",
                        tables.predictive_table,
                    ),
                ],
            ),
            PageSection(
                "On which cases",
                [
                    listed(
                        "What it could take",
                        tables.SELECTIVE,
                        "selective_prediction",
                        tables.selective_table,
                    ),
                    _risk(run, charts),
                ],
            ),
            PageSection(
                "How many patients",
                [
                    listed(
                        "Sample size", tables.SAMPLE_SIZES, "sample_sizes", tables.sample_size_table
                    )
                ],
            ),
        ],
    )


def criteria(run: PublishedRun) -> Figure:
    groups = split(run.mart("acceptance"), (), dict)
    panels = [Panel(tables.criteria_table(run, own), None, choices) for choices, own in groups]
    return Figure("", tables.CRITERIA, panels, is_wide=True)


def _risk(run: PublishedRun, charts: Charts) -> Figure:
    points = [
        Point(
            *(row, f"{percent(row['threshold'])} sure", row["risk"], ""),
            *(row["risk_ci_low"], row["risk_ci_high"], row["n_wrong"], row["n_taken"]),
            x=row["coverage"],
        )
        for row in sorted(run.mart("risk_coverage", step=None), key=lambda row: row["threshold"])
    ]
    axes = Axis("Items taken"), Axis("Wrong, of those taken", is_fitted=True)
    return figure(
        "Risk against coverage",
        "If a model knows when it is right, its curve falls to the left.",
        points,
        charts.scatter(*axes, mode="lines+markers"),
        ("benchmark", "part"),
        is_wide=True,
    )
