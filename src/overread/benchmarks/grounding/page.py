"""The grounding benchmark's page, its figure on the overview and its section of the card."""

from collections.abc import Sequence
from dataclasses import replace

from overread.core.tables import Row
from overread.marts.charts import Axis, Charts
from overread.marts.figures import (
    Cell,
    Figure,
    FigureTable,
    Lines,
    Page,
    PageSection,
    Panel,
    Point,
    figure,
    link,
    listing,
    rate,
    split,
)
from overread.marts.formats import NOTHING, counted, model_name, signed, spaced
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import severity
from overread.marts.scoreboard import first_decodings, rate_cell, skill_cell

CAPTION = (
    "Pointing: the middle of its answer lies in a true box. The usual place is the answer that"
    " suits other patients best, and needs no picture. Skill pools the gain in pointing over that"
    " with the gain in telling present from absent."
    " IoU is the overlap with the true box. Wrong side is of the findings that have one, and"
    " invented of the absent ones."
)
_COLUMNS = ("Skill", "Pointing", "Usual place", "IoU", "Wrong side", "Invented")


def _skill(row: Row, label: str = "", **filters: object) -> Point:
    ends = (row["skill_ci_low"], row["skill_ci_high"])
    return Point(row, label, row["skill"], link(row, **filters), *ends)


def _cells(row: Row) -> list[Cell]:
    def share(name: str, count: str, total: str, **filters: str) -> Cell:
        own = row | {"n_answered": row[total]}
        cell = rate_cell(rate(own, "", name, count, total, **filters), "")
        # Six bars would not fit in a row.
        return replace(cell, bar=None)

    overlap = Cell(NOTHING)
    if row["iou"] is not None:
        overlap = Cell(signed(row["iou"]), f"usual place: {signed(row['baseline_iou'])}")
    present = {"part": "present"}
    return [
        skill_cell(_skill(row)),
        share("pointing_accuracy", "n_hits", "n_present", **present, outcome="correct"),
        share("baseline_accuracy", "n_baseline_hits", "n_present", baseline_hit="true"),
        overlap,
        share("wrong_side_rate", "n_wrong_side", "n_sided", category="wrong_side"),
        share("invented_rate", "n_invented", "n_absent", category="invented_place"),
    ]


def _table(rows: Sequence[Row], *, names_model: bool = True) -> FigureTable:
    lines: Lines = []
    for row in rows:
        name = model_name(row) if names_model else row["source"]
        about = [counted(row["n_patients"], "patient"), spaced(row["convention"])]
        about += [f"{row['n_unread']:,} unread"] * bool(row["n_unread"])
        blind = " (no picture)" * (row["condition"] == "blind")
        lines += [[Cell(f"{name}{blind}: {', '.join(about)}")], [*_cells(row)]]
    return FigureTable(_COLUMNS, lines)


def _ordered(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row["model"], row["source"], row["condition"] == "blind"))


def _scores(rows: Sequence[Row]) -> Figure:
    panels = [
        Panel(_table(own), None, choices)
        for choices, own in split(_ordered(rows), ("source",), dict)
    ]
    return Figure("Against the usual place", CAPTION, panels, is_wide=True)


def page(run: PublishedRun, charts: Charts, benchmark: str) -> Page:
    by_finding = figure(
        "Skill by finding",
        "A heart is always in the same place, so there is little to gain on it.",
        (
            _skill(row, spaced(row["finding"]), finding=row["finding"])
            for row in run.mart("grounding_by_finding", condition="plain")
        ),
        charts.intervals(Axis("Skill", signed), 0),
        form=signed,
    )
    errors = severity(
        run, charts, benchmark, "Wrong places, by what each would mean.", is_free_text=True
    )
    return Page(
        "Grounding",
        "Can a model show where a finding is, and does it point when there is none?",
        [PageSection("", [_scores(run.mart("grounding_scores")), by_finding, errors])],
    )


def overview(run: PublishedRun, charts: Charts, rows: list[Row]) -> list[Figure]:
    return [_scores(first_decodings(run.mart("grounding_scores", condition="plain")))]


def card(run: PublishedRun, who: Row) -> list[PageSection]:
    table = _table(_ordered(run.mart("grounding_scores", **who)), names_model=False)
    return [PageSection("Where it points", [listing("", CAPTION, table)])]
