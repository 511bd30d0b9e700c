"""Results by subgroup, and the gaps between them."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from overread.config.decision import ATTRIBUTES
from overread.core.tables import Row
from overread.marts.figures import Cell, FigureTable, Lines
from overread.marts.formats import NOTHING, counted, percent, points, signed, spaced
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import rate_cells, rate_headings

SUBGROUPS = (
    "Subgroups stand in the order of their names. A small one is compared with no other. Disease"
    " share is how often the finding that is asked about is present. Skill does not depend on it,"
    " and the two rates can."
)
GAPS = (
    "Each is the second subgroup less the first, on the same mix of questions and findings. The"
    " intervals are widened for the number of comparisons,"
    " so that with no true gap, one is found at most 1 time in 20."
)
# Their values are ours. Any other's could be one patient's own.
_CLOSED = ("sex", "age_band", "projection", "source")
_NAMES = {"age_band": "age", "manufacturer": "scanner maker"}
_MAX_GAPS = 8


def attribute_name(attribute: str) -> str:
    return _NAMES.get(attribute, spaced(attribute))


def subgroup_table(
    run: PublishedRun, rows: Sequence[Row], *, rates_small: bool = True
) -> FigureTable:
    def place(row: Row) -> tuple[object, ...]:
        name, subgroup = row["attribute"], row["subgroup"]
        return (*ATTRIBUTES, name).index(name), name, subgroup in ("others", "unknown"), subgroup

    headings, lines = rate_headings(run, rows), Lines()
    for attribute, group in groupby(sorted(rows, key=place), itemgetter("attribute")):
        if len(own := list(group)) == 1:
            continue
        lines.append([Cell(attribute_name(attribute).capitalize())])
        for row in own:
            is_hidden = row["is_small"] and bool(run.withheld) and attribute not in _CLOSED
            name = "(name withheld)" if is_hidden else row["subgroup"]
            flags = ["Small: not compared"] * row["is_small"]
            label = Cell(name, counted(row["n_patients"], "patient"), flags=flags)
            if is_hidden or (row["is_small"] and not rates_small):
                lines.append([label, *[NOTHING] * (len(headings) + 1)])
            else:
                # A comma in a filter means "or".
                wanted = f"{attribute}: {name}".replace(",", ";")
                cells = rate_cells(run, row, rows, subgroup=wanted)
                lines.append([label, *cells, percent(row["present_share"])])
    return FigureTable(("Subgroup", *headings, "Disease share"), lines)


def gap_table(rows: Sequence[Row]) -> FigureTable:
    """Every gap that was found, and then the largest of the others."""
    ordered = sorted(rows, key=lambda row: (not row["is_significant"], -abs(row["gap"])))
    lines: Lines = []
    for row in ordered[: max(_MAX_GAPS, sum(row["is_significant"] for row in rows))]:
        form = signed if row["measure"] == "skill" else points
        ends = f"[{form(row['gap_ci_low'])}, {form(row['gap_ci_high'])}]"
        tone = "danger" * row["is_significant"]
        lines.append(
            [
                Cell(
                    f"{row['subgroup_a']} against {row['subgroup_b']}",
                    attribute_name(row["attribute"]),
                ),
                spaced(row["measure"]) + (", in points" if form is points else ""),
                Cell(form(row["gap"]), ends, tone=tone),
                Cell("A gap" if tone else "Could be chance", tone=tone),
            ]
        )
    return FigureTable(("Subgroups", "Measure", "Difference", "Finding"), lines)


def gaps_in_words(rows: Sequence[Row]) -> list[str]:
    """For each attribute with a gap, its largest: in skill, if there is one in skill."""
    found = sorted(
        (row for row in rows if row["is_significant"]),
        key=lambda row: (row["measure"] == "skill", abs(row["gap"])),
    )
    lines = []
    for row in reversed({row["attribute"]: row for row in found}.values()):
        form = signed if row["measure"] == "skill" else percent
        a, b = (
            f"{form(row[f'value_{side}'])} for {row[f'subgroup_{side}']}"
            f" ({counted(row[f'n_patients_{side}'], 'patient')})"
            for side in "ab"
        )
        lines.append(
            f"There is a gap by {attribute_name(row['attribute'])}: its {spaced(row['measure'])} is"
            f" {a} and {b}."
        )
    return lines
