"""The published metrics, the options' rotations and the blind run, for the page and the card."""

from collections.abc import Callable, Sequence

from overread.core.tables import Row
from overread.marts.charts import Axis, Charts
from overread.marts.figures import (
    Cell,
    Figure,
    FigureTable,
    PageSection,
    Panel,
    Point,
    change,
    figure,
    split,
)
from overread.marts.formats import NOTHING, decimal, model_name, percent, spaced
from overread.marts.published import PublishedRun

_Cells = Callable[[Row], list[Cell | str | int | None]]


def _share(row: Row, name: str) -> Cell:
    if row[name] is None:
        return Cell(NOTHING)
    low, high = row[f"{name}_ci_low"], row[f"{name}_ci_high"]
    return Cell(percent(row[name]), f"[{percent(low)}, {percent(high)}]")


# By mart: a title, a caption, and the columns with their cells.
_TABLES: dict[str, tuple[str, str, Sequence[str], _Cells]] = {
    "published_scores": (
        "By the publishers' rules",
        "These can be laid beside a paper's, if the prompt and the split are the same. They read a"
        " reply less carefully than the rates above, and no answer scores 0.",
        ("Metric", "Value", "Of"),
        lambda row: [spaced(row["metric"]), _share(row, "value"), row["n_scored"]],
    ),
    "choice_scores": (
        "Multiple choice",
        "Each question is asked with its options in every rotation. Position bias is the share of"
        " picks that would have to move for each letter to be picked as often as it is right.",
        (
            "Questions",
            "Chance",
            "As published",
            "Right in every rotation",
            "Blind",
            "Position bias",
        ),
        lambda row: [
            *(row["n_questions"], percent(row["chance"])),
            *(_share(row, name) for name in ("accuracy", "circular_accuracy", "blind_accuracy")),
            decimal(row["position_bias"]),
        ],
    ),
    "blind_scores": (
        "With and without the picture",
        "What a model gets right without the picture, it knew or guessed from the words. Open"
        " questions count by their recall.",
        ("Kind", "Questions", "With", "Without", "Gain, in points"),
        lambda row: [
            *(spaced(row["part"]), row["n_questions"]),
            *(_share(row, name) for name in ("accuracy", "blind_accuracy")),
            change(row, "picture_gain", more_is_better=True),
        ],
    ),
}


def _figures(run: PublishedRun, who: Row) -> list[Figure]:
    """Of one model for its card, or else of all, with a panel for each source."""

    def table(rows: Sequence[Row], names: Sequence[str], cells: _Cells) -> FigureTable:
        lines = [[row["source"] if who else model_name(row), *cells(row)] for row in rows]
        return FigureTable(("Source" if who else "Model", *names), lines)

    return [
        Figure(
            title,
            caption,
            [
                Panel(table(own, names, cells), None, choices)
                for choices, own in split(
                    run.mart(mart, **who), () if who else ("source",), dict, apart=not who
                )
            ],
            is_wide=True,
        )
        for mart, (title, caption, names, cells) in _TABLES.items()
    ]


def sections(run: PublishedRun, charts: Charts) -> list[PageSection]:
    picks = figure(
        "The letters that are picked",
        "Over its rotations, each of a question's letters is the right one once.",
        (
            Point(
                row, row["letter"], row["picked_share"], count=row["n_picked"], total=row["n_picks"]
            )
            for row in run.mart("choice_positions")
        ),
        charts.columns(Axis("Of its picks")),
    )
    return [PageSection("As an exam", [*_figures(run, {}), picks])]


def card(run: PublishedRun, who: Row) -> list[PageSection]:
    return [PageSection("Public exams", [each for each in _figures(run, who) if each.panels])]
