"""Results and other rows as text for a terminal."""

import textwrap
from collections.abc import Iterable, Sequence
from decimal import Decimal

from rich.cells import cell_len

from overread.core.tables import Row
from overread.core.text import printable
from overread.marts.columns import TERMINAL, Column, Format, Measure, Remark, read
from overread.marts.formats import percent, signed
from overread.marts.published import PublishedRun
from overread.marts.results import AnyResult
from overread.reporting.render.layout import flat_table, headline, meaning_of, rows_of

_TEXT_WIDTH, _TABLE_WIDTH = 100, 120
_ASCII = str.maketrans("\N{MINUS SIGN}\N{MULTIPLICATION SIGN}", "-x")


def result_text(run: PublishedRun, result: AnyResult) -> str:
    """Write a result under its title and meaning. A result without rows gives no text."""
    if not (rows := rows_of(run, result, TERMINAL)):
        return ""
    title = wrapped([f"{headline(result)} {meaning_of(run, result)}"])
    columns, rows = flat_table(run, result, rows, TERMINAL)
    # A sentence is too long for a column, so each row becomes a line of prose.
    if isinstance(remark := columns[-1], Remark):
        names = (", ".join(column.words(row) for column in columns[:-1]) for row in rows)
        lines = map("{}: {}.".format, names, map(remark.words, rows))
        return f"{title}\n{wrapped(map(printable, lines))}"
    return f"{title}\n{columns_text(columns, rows, may_fold=True)}"


def columns_text(columns: Sequence[Column], rows: Sequence[Row], *, may_fold: bool = False) -> str:
    """Write rows as a table. If it is too wide and `may_fold`, its headings take several lines."""
    lines = [[_cell(column, row) for column in columns] for row in rows]
    headings = list(map(_heading, columns))
    table = text_table(headings, lines)
    is_too_wide = max(map(cell_len, table.splitlines())) > _TABLE_WIDTH
    return text_table(headings, lines, folds_headings=True) if may_fold and is_too_wide else table


def _heading(column: Column) -> str:
    first_word = column.heading.partition(" ")[0]
    # A word such as IoU keeps its capitals.
    is_ordinary = first_word[1:].islower()
    heading = column.heading[0].lower() + column.heading[1:] if is_ordinary else column.heading
    has_interval = isinstance(column, Measure) and column.ci and not column.is_brief
    return f"{heading} [95% CI]" if has_interval else heading


def _cell(column: Column, row: Row) -> object:
    value, form = read(column.value, row), column.form_of(row)
    if isinstance(column, Measure):
        if value is None:
            return "-" if column.is_brief else column.why_missing(row) or "-"
        low, high = column.ends(row)
        if low is None or column.is_brief:
            return _number(value, form)
        return f"{_number(value, form)} [{_number(low, form)}, {_number(high, form)}]"
    if value is None:
        return "-"
    if isinstance(value, float):
        return _number(value, form)
    is_count = isinstance(value, int) and not (column.form or column.total)
    return value if is_count else column.words(row)


def _number(value: float, form: Format) -> str:
    """Write rates as fractions, which are shorter than percentages."""
    return f"{value:z.2f}" if form in (percent, signed) else form(value).translate(_ASCII)


def text_table(
    names: Sequence[str], rows: Sequence[Sequence[object]], *, folds_headings: bool = False
) -> str:
    """Align rows in columns, with numbers to the right. Nothing is cut to fit a terminal."""
    cells = [[_show(row[index]) for row in rows] for index in range(len(names))]
    headings = [
        _folded(_show(name), texts) if folds_headings else [_show(name)]
        for name, texts in zip(names, cells, strict=True)
    ]
    height, columns = max(map(len, headings), default=0), []
    for index, (heading, texts) in enumerate(zip(headings, cells, strict=True)):
        width = max(map(cell_len, (*heading, *texts)))
        is_number = any(type(row[index]) in (int, float, Decimal) for row in rows)
        pad = str.rjust if is_number else str.ljust
        lines = (*[""] * (height - len(heading)), *heading, "-" * width, *texts)
        # Some characters take two places on a terminal.
        columns.append([pad(text, width + len(text) - cell_len(text)) for text in lines])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _folded(heading: str, cells: Sequence[str]) -> list[str]:
    width = max(10, *map(cell_len, cells))
    words, bracket, interval = heading.partition(" [")
    lines = textwrap.wrap(words, width, break_long_words=False, break_on_hyphens=False)
    return [heading] if len(heading) <= width else [*lines, *[f"[{interval}"] * bool(bracket)]


def wrapped(notes: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(
        _TEXT_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, notes))


def _show(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(round(value, 4)) if abs(value) >= 0.001 else f"{value:.3g}"
    return printable(str(value))
