"""The columns of a result: what each reads from a row, and which cases lie behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from typing import Any
from urllib.parse import urlencode

from overread.core.tables import Row
from overread.marts.formats import NOTHING, counted, decimal, model_name, percent, points

# The name of one of a row's columns, or a function of the row.
Value = str | Callable[[Row], Any]
Format = Callable[[Any], str]
# Filters of the viewer's list of cases. A value with commas means any of its parts.
Filters = Mapping[str, object]

WRONG = "hallucination,miss"
ALL_SOURCES = "all sources"
# The columns of a mart that say what a row is about. They also select its cases.
GRAIN = ("benchmark", "model", "decoding", "source", "step", "part", "condition")


class Place(Flag):
    """Where a result or a column is shown. Places are joined with `|`."""

    # The summary that `overread run` prints.
    TERMINAL = auto()
    # In the viewer: the result's own page, the first page, and the page of data health.
    PAGE = auto()
    OVERVIEW = auto()
    HEALTH = auto()
    CARD = auto()
    # `overread table`, and the viewer's CSV download.
    FILE = auto()


TERMINAL, PAGE, OVERVIEW, HEALTH, CARD, FILE = Place
VIEWER = PAGE | OVERVIEW | HEALTH
EVERYWHERE = VIEWER | TERMINAL | CARD | FILE


def read(value: Value | None, row: Row) -> Any:
    if value is None:
        return None
    return row[value] if isinstance(value, str) else value(row)


def cases_link(row: Row, **filters: object) -> str:
    """Give the address of the cases that a row is about, narrowed by further filters."""
    wanted = {name: row.get(name) for name in GRAIN} | filters
    if wanted["source"] == ALL_SOURCES:
        del wanted["source"]
    query = {name: value for name, value in wanted.items() if value is not None}
    return "cases.html?" + urlencode(query, safe=",")


@dataclass(frozen=True)
class Column:
    """A name, a count or another number that has no interval."""

    heading: str
    value: Value
    form: Format | None = None
    _: KW_ONLY
    # The numerator and the denominator. A plain column with a total reads "27 of 28".
    count: Value | None = None
    total: Value | None = None
    # The denominator in words. Pages and the card put it after the heading.
    share_of: str = ""
    # Its link opens the row's cases that pass these filters. A function may return None for no
    # link, or a string for another address.
    cases: Filters | Callable[[Row], Filters | str | None] | None = None
    # False if the link opens another unit than `count` counts, as with chains or votes.
    counts_cases: bool = True
    # Its row's id on a page, to which a link can lead.
    anchor: Value | None = None
    # Pages put these in small print below the value. Text and files give each its own column.
    details: Sequence["Column"] = ()
    # The wording of small print: `unit` makes "12 patients" of 12, and `template` surrounds that.
    unit: str = ""
    template: str = "{}"
    # "good", "warning" and "danger" colour it. "skill", "hallucination" and "miss" draw a bar.
    tone: str | Callable[[Row], str] = ""
    # What stands for a missing value.
    nothing: str = NOTHING
    shown: Place = EVERYWHERE
    # Whether it is left out of a table in which no row has a value.
    is_optional: bool = False

    @property
    def full_heading(self) -> str:
        return f"{self.heading}, of {self.share_of}" if self.share_of else self.heading

    def form_of(self, row: Row) -> Format:
        return self.form or _plain

    def tone_of(self, row: Row) -> str:
        return self.tone if isinstance(self.tone, str) else self.tone(row)

    def words(self, row: Row) -> str:
        if (value := read(self.value, row)) is None:
            return self.nothing
        words = self.form_of(row)(value)
        has_total = self.total and not isinstance(self, Measure)
        return f"{words} of {read(self.total, row):,}" if has_total else words

    def link(self, row: Row) -> str:
        cases = self.cases(row) if callable(self.cases) else self.cases
        if cases is None or isinstance(cases, str):
            return cases or ""
        return cases_link(row, **cases)


class Remark(Column):
    """A sentence, which pages set in small print."""


class Flags(Column):
    """A list of warnings about a row."""

    def words(self, row: Row) -> str:
        return "; ".join(read(self.value, row))


@dataclass(frozen=True)
class Measure(Column):
    """A rate or a score, with its 95% interval and the counts that it is made of."""

    form: Format = percent
    _: KW_ONLY
    # The interval is in the columns CI_low and CI_high, where `{}` stands for `value`.
    ci: str | None = "{}_ci"
    # Chooses the format, in a table whose rows hold different measures.
    form_by_row: Callable[[Row], Format] | None = None
    # Says why a row has no value.
    missing: Callable[[Row], str] | None = None
    # Whether the terminal leaves out the interval, to keep its lines short.
    is_brief: bool = False

    def form_of(self, row: Row) -> Format:
        return self.form_by_row(row) if self.form_by_row else self.form

    def ends(self, row: Row) -> tuple[Any, Any]:
        if self.ci is None:
            return None, None
        prefix = self.ci.format(self.value)
        return row[f"{prefix}_low"], row[f"{prefix}_high"]

    def interval(self, row: Row) -> str:
        (low, high), form = self.ends(row), self.form_of(row)
        return "" if low is None else f"[{form(low)}, {form(high)}]"

    def fraction(self, row: Row) -> str:
        count, total = read(self.count, row), read(self.total, row)
        if count is None or total is None:
            return "" if count is None else f"{count:,}"
        return f"{count:,} of {counted(total, self.unit) if self.unit else _plain(total)}"

    def why_missing(self, row: Row) -> str:
        if self.missing:
            return self.missing(row)
        if read(self.total, row) is None:
            return ""
        return "none at risk" if row.get("n_answered") else "no answers"


@dataclass(frozen=True)
class Change(Measure):
    """A difference of rates. It is coloured only if its interval leaves out zero."""

    form: Format = points
    _: KW_ONLY
    more_is_better: bool = False

    def tone_of(self, row: Row) -> str:
        low, high = self.ends(row)
        if low <= 0 <= high:
            return ""
        return "good" if (low > 0) == self.more_is_better else "danger"


def _plain(value: object) -> str:
    if isinstance(value, float):
        return decimal(value)
    return f"{value:,}" if isinstance(value, int) else str(value)


# The terminal and files begin each row with its model unasked, and a card is about one model.
MODEL = Column("Model", model_name, shown=VIEWER)
PATIENTS = Column("Patients", "n_patients", unit="patient")
ITEMS = Column("Items", "n_items", unit="item")
