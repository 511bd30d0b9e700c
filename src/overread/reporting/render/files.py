"""Results as files: numbers for CSV, and tables in Markdown or LaTeX."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from overread.core.tables import Row
from overread.core.text import printable
from overread.marts.columns import FILE, GRAIN, Column, Flags, Measure, read
from overread.marts.published import PublishedRun
from overread.marts.results import AnyResult, ResultFigure
from overread.reporting.render.layout import flat_columns, flat_table, headline, meaning_of

# LaTeX cannot break a floating table, and a page holds about this many rows.
_MAX_FLOATING_ROWS = 60
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{MINUS SIGN}": "$-$",
    }
)


def numbers(run: PublishedRun, result: AnyResult, rows: Sequence[Row]) -> list[list[Any]]:
    """Give a result's unrounded values under a line of names, for CSV."""
    fields: list[tuple[str, list[Any]]] = []
    for column in flat_columns(run, result, rows, FILE):
        is_plotted = isinstance(result, ResultFigure) and column is result.value
        name = "value" if is_plotted else "_".join(re.findall(r"[^\W_]+", column.heading.lower()))
        values = [_values(column, row) for row in rows]
        for part in values[0]:
            heading = part or name if is_plotted else f"{name}_{part}".rstrip("_")
            fields.append((heading, [value[part] for value in values]))
    taken = {name for name, _ in fields}
    about = [
        (name, [row.get(name) for row in rows])
        for name in dict.fromkeys((*GRAIN, "is_control", *result.by, "n_patients"))
        if name.removeprefix("n_") not in taken and any(row.get(name) is not None for row in rows)
    ]
    names, values_by_field = zip(*about, *fields, strict=True)
    return [list(names), *(list(map(_native, line)) for line in zip(*values_by_field, strict=True))]


def _native(value: object) -> object:
    """DuckDB stores some sums as decimals, which JSON cannot hold."""
    return (int if value == int(value) else float)(value) if isinstance(value, Decimal) else value


def _values(column: Column, row: Row) -> Row:
    values = {"": column.words(row) if isinstance(column, Flags) else read(column.value, row)}
    if isinstance(column, Measure) and column.ci:
        values["ci_low"], values["ci_high"] = column.ends(row)
    if isinstance(column, Measure) and column.count:
        values["count"] = read(column.count, row)
    if column.total:
        values["denominator"] = read(column.total, row)
    return values


def result_document(run: PublishedRun, result: AnyResult, rows: Sequence[Row], form: str) -> str:
    """Write a result in "markdown" or "latex", with its meaning and its run as the caption."""
    words = (headline(result), meaning_of(run, result), f"Run {run.manifest.run_id}.")
    caption = " ".join(filter(None, (*words, *run.cautions)))
    write = markdown if form == "markdown" else partial(latex, may_break=True)
    return write(*flat_table(run, result, rows, FILE), caption)


def markdown(columns: Sequence[Column], rows: Sequence[Row], caption: str) -> str:
    def escaped(words: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", printable(words))

    head, *body = (list(map(escaped, line)) for line in _lines(columns, rows))
    rule = ["---:" if _is_numeric(column, rows) else "---" for column in columns]
    lines = (f"| {' | '.join(line)} |" for line in (head, rule, *body))
    return "\n".join([*lines, "", escaped(caption)])


def latex(
    columns: Sequence[Column], rows: Sequence[Row], caption: str, *, may_break: bool = False
) -> str:
    """Write a table for `booktabs`. If it is long and may break, it needs `longtable` too."""

    def escaped(words: str) -> str:
        return printable(words).translate(_LATEX)

    head, *body = (" & ".join(map(escaped, line)) + r" \\" for line in _lines(columns, rows))
    alignment = "".join("r" if _is_numeric(column, rows) else "l" for column in columns)
    small, caption = r"\scriptsize\setlength{\tabcolsep}{3pt}", rf"\caption{{{escaped(caption)}}}"
    if may_break and len(rows) > _MAX_FLOATING_ROWS:
        start = [rf"\begingroup{small}", rf"\begin{{longtable}}{{{alignment}}}", rf"{caption} \\"]
        rule, end = r"\midrule\endhead", [r"\end{longtable}", r"\endgroup"]
    else:
        start = [r"\begin{table*}", rf"\centering{small}", caption]
        start.append(rf"\begin{{tabular}}{{{alignment}}}")
        rule, end = r"\midrule", [r"\end{tabular}", r"\end{table*}"]
    return "\n".join([*start, r"\toprule", head, rule, *body, r"\bottomrule", *end])


def _lines(columns: Sequence[Column], rows: Sequence[Row]) -> list[list[str]]:
    body = ([_words(column, row) for column in columns] for row in rows)
    return [[column.heading for column in columns], *body]


def _words(column: Column, row: Row) -> str:
    words = column.words(row).replace("\n", "; ")
    if not isinstance(column, Measure) or read(column.value, row) is None:
        return words
    fraction = column.fraction(row)
    return " ".join(filter(None, (words, column.interval(row), fraction and f"({fraction})")))


def _is_numeric(column: Column, rows: Sequence[Row]) -> bool:
    values = (read(column.value, row) for row in rows)
    return isinstance(column, Measure) or all(isinstance(value, int | float) for value in values)
