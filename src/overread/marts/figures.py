"""What a page is made of. The browser is given it as JSON, and sets every string as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from overread.config.settings import DEFAULT_BENCHMARK
from overread.core.tables import Row
from overread.marts.formats import NOTHING, SEVERITIES, STEPS, percent, points, spaced

WRONG = "hallucination,miss"
# The columns of a mart that also select cases.
_GRAIN = ("benchmark", "model", "decoding", "source", "step", "part", "condition")
# What a figure shows until the reader chooses.
ALL_SOURCES = "all sources"
_FIRST = (
    "models",
    ALL_SOURCES,
    "greedy",
    "plain",
    "open",
    DEFAULT_BENCHMARK,
    "visual",
    SEVERITIES[3],
)

Plot = dict[str, Any]
Format = Callable[[float | None], str]


@dataclass(frozen=True)
class Cell:
    text: str
    # In small print below it.
    detail: str = ""
    href: str = ""
    # How many cases the link should find, where that is known.
    n_cases: int | None = None
    # A rate and its interval, drawn from 0 to 1.
    bar: tuple[float, float, float] | None = None
    tone: str = ""
    flags: Sequence[str] = ()


Lines = list[list[Cell | str | int | None]]


@dataclass(frozen=True)
class FigureTable:
    columns: Sequence[str]
    # A row of one cell is a heading.
    rows: Sequence[Sequence[Cell | str | int | None]]


@dataclass(frozen=True)
class Panel:
    table: FigureTable
    plot: Plot | None = None
    choices: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    # The reader chooses among them. A figure that has none is left out.
    panels: Sequence[Panel]
    is_wide: bool = False


@dataclass(frozen=True)
class PageSection:
    title: str
    figures: Sequence[Figure] = ()
    notes: Sequence[Cell] = ()


@dataclass(frozen=True)
class Page:
    title: str
    lead: str
    sections: Sequence[PageSection]


@dataclass(frozen=True)
class Point:
    """One number of a mart's row, and the way to its cases."""

    row: Row
    label: str
    value: float | None
    href: str = ""
    low: float | None = None
    high: float | None = None
    count: int | None = None
    total: int | None = None
    # Whether the link finds `count` cases. Those of a chain or a vote are of another unit.
    is_count_of_cases: bool = True
    x: float | None = None
    name: str = ""

    @property
    def series(self) -> str:
        return self.name or str(self.row["model"])

    def interval(self, form: Format) -> str:
        return "" if self.low is None else f"[{form(self.low)}, {form(self.high)}]"

    @property
    def fraction(self) -> str:
        if self.count is None:
            return ""
        return f"{self.count:,}" + ("" if self.total is None else f" of {self.total:,}")

    @property
    def cases(self) -> str:
        """Its link, unless that would open a list of another length than its count."""
        return self.href if self.is_count_of_cases or self.count is None else ""

    def cell(self, text: str, detail: str = "", **rest: Any) -> Cell:
        n_cases = self.count if self.is_count_of_cases else None
        return Cell(text, detail, self.href, n_cases, **rest)


Chart = Callable[[Sequence[Point]], Plot]


def link(row: Row, **filters: object) -> str:
    """To the cases of a mart's row."""
    wanted = {name: row.get(name) for name in _GRAIN} | filters
    if wanted["source"] == ALL_SOURCES:
        del wanted["source"]
    return "cases.html?" + urlencode({k: v for k, v in wanted.items() if v is not None}, safe=",")


def rate(
    row: Row,
    label: str,
    name: str,
    count: str,
    total: str,
    prefix: str | None = None,
    **filters: object,
) -> Point:
    """The rate in the column `name`. Its interval is in `PREFIXci_low` and `PREFIXci_high`."""
    prefix = f"{name}_" if prefix is None else prefix
    ends = (row[f"{prefix}ci_low"], row[f"{prefix}ci_high"])
    return Point(row, label, row[name], link(row, **filters), *ends, row[count], row[total])


def hallucination(row: Row, label: str = "", **filters: str) -> Point:
    """Of a row with the columns of `hallucination_rates`."""
    counts = ("n_hallucinations", "n_false_answered")
    return rate(row, label, "hallucination_rate", *counts, "", outcome="hallucination", **filters)


def miss(row: Row, label: str = "", cases: Mapping[str, str] | None = None) -> Point:
    filters = cases or {"outcome": "miss"}
    return rate(row, label, "miss_rate", "n_misses", "n_true_answered", "miss_", **filters)


def skill(row: Row, label: str = "", name: str = "skill", **filters: object) -> Point:
    """Its link opens the wrong answers. A run of an earlier release has no skill."""
    ends = (row.get(f"{name}_ci_low"), row.get(f"{name}_ci_high"))
    return Point(row, label, row.get(name), link(row, outcome=WRONG, **filters), *ends)


def change(row: Row, name: str, *, more_is_better: bool = False, href: str = "") -> Cell:
    """The difference in the column `name`, coloured only if its interval leaves out zero."""
    if row[name] is None:
        return Cell(NOTHING)
    low, high = row[f"{name}_ci_low"], row[f"{name}_ci_high"]
    tone = "" if low <= 0 <= high else "good" if (low > 0) == more_is_better else "danger"
    return Cell(points(row[name]), f"[{points(low)}, {points(high)}]", href, tone=tone)


def figure(
    title: str,
    caption: str,
    values: Iterable[Point],
    chart: Chart,
    by: Sequence[str] = ("source",),
    *,
    form: Format = percent,
    is_wide: bool = False,
) -> Figure:
    """A panel for each choice of `by`. Controls and each decoding always have their own."""
    known = [point for point in values if point.value is not None]
    panels = [
        Panel(_numbers(own, form), chart(own), choices)
        for choices, own in split(known, by, lambda point: point.row)
    ]
    return Figure(title, caption, panels, is_wide)


def listing(title: str, caption: str, table: FigureTable, *, is_wide: bool = True) -> Figure:
    return Figure(title, caption, [Panel(table)] if table.rows else [], is_wide)


def split(
    things: Iterable[Any], by: Sequence[str], row_of: Callable[[Any], Row], *, apart: bool = True
) -> list[tuple[dict[str, str], list[Any]]]:
    """Into panels. `apart` gives controls and each decoding their own."""
    groups = defaultdict(list)
    for thing in things:
        row = row_of(thing)
        names = ("is_control", *by, "decoding") if apart else by
        keys = [key for key in names if row.get(key) is not None]
        groups[tuple(_choice(key, row[key]) for key in keys)].append(thing)
    ordered = sorted(groups, key=lambda own: [(value not in _FIRST, value) for _, value in own])
    return [(dict(choices), groups[choices]) for choices in ordered]


def _choice(key: str, value: Any) -> tuple[str, str]:
    if key == "is_control":
        return "show", "controls" if value else "models"
    names: dict[Any, str] = {"step": STEPS, "severity": SEVERITIES}.get(key, {})
    return key, names.get(value, spaced(value) if key == "part" else str(value))


def _numbers(own: Sequence[Point], form: Format) -> FigureTable:
    rows = [
        [
            point.series,
            point.label,
            f"{form(point.value)} {point.interval(form)}".strip(),
            point.row.get("n_patients"),
            point.cell(point.fraction) if point.cases and point.fraction else point.fraction,
            Cell("Related cases", href=point.href)
            if point.href and not (point.cases and point.fraction)
            else "",
        ]
        for point in own
    ]
    return FigureTable(("Series", "Of", "Value [95% interval]", "Patients", "Count", ""), rows)
