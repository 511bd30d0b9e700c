"""What each decoding gains over greedy, and what it costs."""

from collections.abc import Sequence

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
    change,
    figure,
    link,
    split,
)
from overread.marts.formats import NOTHING, counted, model_name, points
from overread.marts.published import PublishedRun
from overread.marts.scoreboard import FEW_PATIENTS

_CHANGES = {"accuracy": "Accuracy", "hallucination": "Hallucination", "miss": "Miss"}


def page(run: PublishedRun, charts: Charts) -> Page:
    costs = {_key(row): row["time_multiple"] for row in run.mart("decoding_costs")}
    rows = [
        {**row, "time_multiple": costs.get(_key(row))}
        for row in run.mart("mitigation", condition="plain")
    ]
    gains = [
        _gain(row, row["decoding"], link(row, change="fixed,broken"))
        for row in rows
        if row["time_multiple"] is not None
    ]
    areas = [
        _gain(
            row,
            _area(row),
            link(row, change="fixed,broken", area=round(100 * row["area_low"])),
            model_name(row),
        )
        for row in run.mart("mitigation_by_area", condition="plain")
    ]
    gain = Axis("Change in accuracy", points)
    figures = [
        figure(
            "Gain against latency",
            "Upper left is better. A gain whose whisker crosses zero may be chance. A cached answer"
            " keeps the time of the run that made it, and a control has none.",
            gains,
            charts.scatter(
                Axis("Time, as a multiple of greedy's", _times), gain, mode="markers+text"
            ),
            ("benchmark",),
            form=points,
        ),
        figure(
            "Gain by the size of the region",
            "For decoders that look at a region, by its share of the picture.",
            sorted(areas, key=lambda point: point.row["area_low"]),
            charts.intervals(gain),
            ("benchmark",),
            form=points,
        ),
    ]
    panels = [
        Panel(_table(own), None, choices)
        for choices, own in split(rows, ("benchmark",), _across_decodings)
    ]
    caption = (
        "In percentage points, on the items answered under both. Fewer hallucinations are no gain"
        " if misses rise by as much. The intervals are not corrected for trying several decoders."
    )
    return Page(
        "Decoders",
        "Does a way of decoding cure hallucination, and at what cost?",
        [PageSection("", [*figures, Figure("Each against greedy", caption, panels, is_wide=True)])],
    )


def _key(row: Row) -> tuple[str, ...]:
    return row["model"], row["decoding"], row["benchmark"], row["condition"]


def _across_decodings(row: Row) -> Row:
    """So that one panel holds them all."""
    return {**row, "decoding": None}


def _times(multiple: float | None) -> str:
    return NOTHING if multiple is None else f"{multiple:.1f}\N{MULTIPLICATION SIGN}"


def _area(row: Row) -> str:
    return f"{row['area_low']:.0%} to {row['area_high']:.0%}"


def _gain(row: Row, label: str, href: str, name: str = "") -> Point:
    return Point(
        *(_across_decodings(row), label, row["accuracy_change"], href),
        *(row["accuracy_change_ci_low"], row["accuracy_change_ci_high"]),
        *(row["n_fixed"] + row["n_broken"], row["n_judged"]),
        x=row.get("time_multiple"),
        name=name,
    )


def _table(rows: Sequence[Row]) -> FigureTable:
    changes = _CHANGES | (
        {"skill": "Skill"} if any(row.get("skill_change") is not None for row in rows) else {}
    )
    lines: Lines = [
        [
            Cell(model_name(row), f"{counted(row['n_paired'], 'item')} paired", link(row)),
            *(
                change(row, f"{name}_change", more_is_better=name in ("accuracy", "skill"))
                for name in changes
            ),
            *(
                Cell(f"{row[f'n_{kind}']:,}", "", link(row, change=kind), row[f"n_{kind}"])
                for kind in ("fixed", "broken")
            ),
            _times(row["time_multiple"]),
            Cell("", flags=_flags(row)),
        ]
        for row in rows
    ]
    return FigureTable(
        ("Model", *changes.values(), "Fixed", "Broken", "Time", "Read with care"), lines
    )


def _flags(row: Row) -> list[str]:
    flags = {
        f"Small sample: {counted(row['n_patients'], 'patient')}": row["n_patients"] < FEW_PATIENTS,
        f"{row['n_lost']:,} that only greedy answered": row["n_lost"],
        f"{row['n_skipped']:,} that it cannot do": row["n_skipped"],
    }
    return [words for words, applies in flags.items() if applies]
