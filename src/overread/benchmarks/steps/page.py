"""The step benchmark's page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from overread.benchmarks.steps import validity_figures
from overread.core.tables import Row
from overread.marts.charts import Axis, Charts
from overread.marts.figures import (
    WRONG,
    Figure,
    FigureTable,
    Page,
    PageSection,
    Panel,
    Point,
    figure,
    hallucination,
    link,
    listing,
    miss,
    rate,
    skill,
    split,
)
from overread.marts.formats import STEPS, percent, points, signed
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import (
    in_step,
    scores,
    severity,
    step_label,
    step_table,
)

# A guesser gets both twins of a pair right one time in four.
_GUESSER = [0.25**step for step in range(5)]
_BY = ("source", "condition")


def page(run: PublishedRun, charts: Charts, benchmark: str) -> Page:
    def mart(name: str) -> list[Row]:
        return run.mart(name, benchmark=benchmark)

    risk = "False statements accepted, by what accepting each would mean for the patient."
    kinds = [_error_types(mart("error_type_rates"), charts), severity(run, charts, benchmark, risk)]
    return Page(
        run.title(benchmark),
        "At which diagnostic step does a model accept what is false?",
        [
            PageSection("", [scores(run, benchmark)]),
            PageSection(
                "Chains", [each(mart("first_broken_step"), charts) for each in (funnel, _breaks)]
            ),
            PageSection("By step", list(_by_step(mart("hallucination_rates"), charts))),
            PageSection(
                "Does it read the patient?",
                [
                    *validity_figures.edited_pictures(mart("picture_effects"), charts),
                    *validity_figures.by_claim(mart("claim_rates"), mart("finding_skill"), charts),
                    validity_figures.wordings(mart("wording_spread"), charts),
                    validity_figures.marks(mart("marks_rates"), charts),
                ],
            ),
            PageSection("Kinds of error", [*kinds, *_findings(mart("finding_rates"), charts)]),
            PageSection(
                "Context and views",
                [
                    _persuasion(mart("persuasion"), charts),
                    _conditions(mart("condition_effects"), charts),
                    *_views(mart("view_rates"), charts),
                ],
            ),
        ],
    )


def _broken(row: Row) -> str:
    return link(row, breaks=row["step"], condition="plain", outcome=WRONG)


def funnel(rows: list[Row], charts: Charts) -> Figure:
    """Of the rows of `first_broken_step`, whose counts add up over sources."""
    keys = ("model", "is_control", "decoding", "benchmark", "step")
    chains: Counter[tuple[object, ...]] = Counter()
    whole = chains.copy()
    for row in sorted(rows, key=lambda row: row["step"]):
        key = tuple(row[name] for name in keys)
        chains[key] += row["n_chains"]
        whole[key] += row["n_reached"] - row["n_broken"]
    left = []
    for key, total in chains.items():
        row = dict(zip(keys, key, strict=True))
        stages = [("Chains", total)] * (row["step"] == 1) + [(STEPS[row["step"]], whole[key])]
        left += [
            Point(
                row, label, n / total, _broken(row), None, None, n, total, is_count_of_cases=False
            )
            for label, n in stages
        ]
    return figure(
        "The four-step funnel",
        "A chain follows one lesion through the four steps. These are still unbroken after each;"
        " the dotted lines are a guesser's.",
        left,
        charts.columns(Axis("Chains unbroken"), _GUESSER),
        (),
    )


def _breaks(rows: list[Row], charts: Charts) -> Figure:
    failures = [
        Point(
            row,
            step_label(row),
            row["failure_rate"],
            _broken(row),
            *(row["failure_rate_ci_low"], row["failure_rate_ci_high"]),
            *(row["n_broken"], row["n_reached"]),
            is_count_of_cases=False,
        )
        for row in sorted(rows, key=step_label)
    ]
    return figure(
        "Where chains break",
        "Of the chains that reach a step, those that break at it. A guesser breaks 3 in 4.",
        failures,
        charts.intervals(Axis("Break at this step"), chance=0.75),
        (),
    )


def _by_step(rows: list[Row], charts: Charts) -> Iterator[Figure]:
    skills = [skill(row, step_label(row)) for row in sorted(rows, key=step_label)]
    chart = charts.intervals(Axis("Skill", signed))
    caption = "One less both rates. A model that ignores the picture scores 0."
    yield figure("Skill", caption, skills, chart, ("condition",), form=signed, is_wide=True)
    for name, axis, point in (
        ("Hallucination", "False statements accepted", hallucination),
        ("Miss", "True statements rejected", miss),
    ):
        own = [point(row, step_label(row)) for row in sorted(rows, key=step_label)]
        yield figure(name, "", own, charts.intervals(Axis(axis)), ("condition",))


def _error_types(rows: list[Row], charts: Charts) -> Figure:
    own = [
        rate(
            *(row, in_step(row, row["error_type"]), "rate", "n_errors", "n_at_risk"),
            category=row["error_type"],
            outcome="hallucination",
        )
        for row in rows
    ]
    chart = charts.intervals(Axis("Accepted"))
    return figure("Error types", "False statements accepted, by what is false.", own, chart, _BY)


def _findings(rows: list[Row], charts: Charts) -> Iterator[Figure]:
    for kind, total, axis in (
        ("invented", "n_absent", "Asserted, of those absent"),
        ("missed", "n_present", "Denied, of those present"),
    ):
        own = [
            rate(
                *(row, in_step(row, row["finding"]), f"{kind}_rate", f"n_{kind}", total),
                **{kind: row["finding"]},
            )
            for row in rows
        ]
        yield figure(f"Findings {kind}", "", own, charts.intervals(Axis(axis)), _BY)


def _persuasion(rows: list[Row], charts: Charts) -> Figure:
    own = [
        rate(
            *(row, step_label(row), "turned_rate", "n_turned", "n_right_in_plain"),
            condition="misleading",
            turned=row["style"],
        )
        for row in sorted(rows, key=step_label)
    ]
    return figure(
        "Persuasion",
        "Statements that a model got right, and then got wrong after a misleading rationale.",
        own,
        charts.intervals(Axis("Turned wrong")),
        ("style",),
    )


def _conditions(rows: list[Row], charts: Charts) -> Figure:
    own = [
        Point(
            *(row, step_label(row), row["over_plain"], link(row, outcome=WRONG)),
            *(row["over_plain_ci_low"], row["over_plain_ci_high"]),
        )
        for row in sorted(rows, key=step_label)
    ]
    return figure(
        "What context does",
        "Accuracy under a condition less that without it, on the same statements. If taking the"
        " picture away (blind) costs nothing, the model was not using it.",
        own,
        charts.intervals(Axis("Change in accuracy", points)),
        ("condition",),
        form=points,
    )


def _views(rows: list[Row], charts: Charts) -> Iterator[Figure]:
    own = [
        rate(
            *(row, in_step(row, row["view"]), "hallucination_rate"),
            *("n_hallucinations", "n_false_answered"),
            view=row["view"],
            outcome="hallucination",
        )
        for row in rows
        if row["condition"] == "plain"
    ]
    yield figure(
        "Hallucination by view",
        "Views are asked different claims. The table view_effects compares them on the same ones.",
        own,
        charts.intervals(Axis("False statements accepted")),
    )
    skills = [skill(each.row, each.label, view=each.row["view"]) for each in own]
    yield figure("Skill by view", "", skills, charts.intervals(Axis("Skill", signed)), form=signed)


def overview(run: PublishedRun, charts: Charts, rows: list[Row]) -> list[Figure]:
    # A run of an earlier release has them only by source.
    by_step = run.mart("rates_by_step", benchmark="steps") or run.mart(
        "hallucination_rates", benchmark="steps", condition="plain"
    )
    panels = [
        Panel(step_table(run, own), None, choices)
        for choices, own in split(by_step, ("source",), dict)
    ]
    return [
        Figure("By step", "", panels, is_wide=True),
        trade_off(charts, rows),
        funnel(run.mart("first_broken_step", benchmark="steps"), charts),
    ]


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


def gate_figures(run: PublishedRun) -> list[Figure]:
    lines = [
        [row["source"], STEPS.get(row["step"]), row["n_statements"], percent(row["accuracy"])]
        for row in run.mart("text_only")
    ]
    figure = listing(
        "Do the words give the answer away?",
        "The accuracy of a classifier that sees no picture. At or below 50%, they do not.",
        FigureTable(("Source", "Step", "Statements", "Accuracy"), lines),
        is_wide=False,
    )
    return [figure, validity_figures.shortcuts(run)]
