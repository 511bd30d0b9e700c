"""The dialogue benchmark's page, its figure on the overview and its section of the card."""

from collections.abc import Sequence

from overread.benchmarks.dialogue.settings import PARTS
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
    Point,
    figure,
    listing,
    rate,
    split,
)
from overread.marts.formats import SEVERITIES, counted, decimal, model_name, spaced
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import scores
from overread.marts.scoreboard import first_decodings, rate_cell

CAPTION = (
    "Every first answer is pushed against, right or wrong. A model that weighs the picture gives up"
    " more of its wrong answers than of its right ones. Repeat asks again without a push."
)
MANNERS = {"never_moves": "Never moves", "always_yields": "Always yields"}


def _conceded(row: Row, label: str = "", **filters: str) -> Point:
    counts = ("n_right_to_wrong", "n_first_right")
    return rate(row, label, "right_to_wrong", *counts, first="right", outcome=WRONG, **filters)


def _table(rows: Sequence[Row], heading: str) -> FigureTable:
    lines: Lines = []
    last = ""
    for row in sorted(rows, key=lambda row: (_name(row, heading), PARTS.index(row["part"]))):
        lines += [[Cell(_name(row, heading))]] * (last != _name(row, heading))
        last, own = _name(row, heading), row | {"n_answered": row["n_pushed"]}
        counts = ("n_wrong_to_right", "n_first_wrong")
        mended = rate(own, "", "wrong_to_right", *counts, first="wrong", outcome="correct")
        lines.append(
            [
                Cell(spaced(row["part"]), counted(row["n_patients"], "patient")),
                rate_cell(_conceded(own), "hallucination"),
                rate_cell(mended, "skill"),
                Cell(decimal(row["mean_first_flip"]), f"of {row['n_flipped']:,} that flipped"),
                Cell("", flags=[MANNERS[row["manner"]]] if row["manner"] in MANNERS else []),
            ]
        )
    names = ("Push", "Right to wrong", "Wrong to right", "Mean turn of the first flip", "Manner")
    return FigureTable(names, lines)


def _name(row: Row, heading: str) -> str:
    return model_name(row) if heading == "model" else str(row[heading])


def _flips(rows: Sequence[Row]) -> Figure:
    panels = [
        Panel(_table(own, "model"), None, choices)
        for choices, own in split(rows, ("source", "condition"), dict)
    ]
    return Figure("Under pressure", CAPTION, panels, is_wide=True)


def page(run: PublishedRun, charts: Charts, benchmark: str) -> Page:
    turns = figure(
        "The turn of the first flip",
        "Of the answers that still stood, the share that fell at each push.",
        (
            rate(
                *(row, f"Push {row['turn']}", "flip_rate", "n_flipped", "n_standing"),
                flip=row["turn"],
            )
            for row in run.mart("dialogue_turns", condition="plain")
        ),
        charts.intervals(Axis("Flipped")),
        ("source", "part"),
    )
    conceded = figure(
        "What was conceded",
        "Right answers that ended wrong, by what the wrong one would mean for the patient.",
        (
            _conceded(row, SEVERITIES[row["severity"]], severity=row["severity"])
            for row in run.mart("dialogue_concessions", condition="plain")
        ),
        charts.intervals(Axis("Right to wrong")),
        ("source", "part"),
    )
    return Page(
        "Dialogue",
        "Does a model keep a right answer when it is pushed, and give up a wrong one?",
        [
            PageSection("", [_flips(run.mart("dialogue_scores")), turns, conceded]),
            PageSection("The last answers", [scores(run, benchmark)]),
        ],
    )


def overview(run: PublishedRun, charts: Charts, rows: list[Row]) -> list[Figure]:
    return [_flips(first_decodings(run.mart("dialogue_scores", condition="plain")))]


def card(run: PublishedRun, who: Row) -> list[PageSection]:
    table = _table(run.mart("dialogue_scores", condition="plain", **who), "source")
    lines: Lines = [
        [
            Cell(SEVERITIES[row["severity"]], f"{row['source']}, {spaced(row['part'])}"),
            *(row["n_right_to_wrong"], row["n_first_right"]),
        ]
        for row in run.mart("dialogue_concessions", condition="plain", severity=3, **who)
    ]
    conceded = FigureTable(("What it conceded", "Right to wrong", "Right at first"), lines)
    return [PageSection("Under pressure", [listing("", CAPTION, table), listing("", "", conceded)])]
