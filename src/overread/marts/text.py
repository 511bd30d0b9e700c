"""Plain-text tables."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from overread.core.tables import Row
from overread.core.text import printable
from overread.marts.formats import model_name
from overread.marts.skill import has_auroc, has_skill

_WIDTH = 100


def text_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns, numbers to the right. Nothing is cut to fit a terminal."""
    columns = []
    for at, name in enumerate(names):
        heading, *cells = texts = [_show(name), *(_show(row[at]) for row in rows)]
        width = max(map(cell_len, texts))
        is_number = any(type(row[at]) in (int, float, Decimal) for row in rows)
        pad = str.rjust if is_number else str.ljust
        # Some characters take two places on a terminal.
        lines = (heading, "-" * width, *cells)
        columns.append([pad(text, width + len(text) - cell_len(text)) for text in lines])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def with_interval(row: Mapping[str, Any], name: str, prefix: str) -> str:
    """A rate, and the interval in the columns `PREFIXci_low` and `PREFIXci_high`."""
    if row[name] is None:
        return "no answers"
    return f"{row[name]:z.2f} [{row[prefix + 'ci_low']:z.2f}, {row[prefix + 'ci_high']:z.2f}]"


def rate_table(
    names: Sequence[str], rows: Sequence[Row], cells: Callable[[Row], Sequence[object]]
) -> str:
    """Rows that have the columns of `hallucination_rates`, each after cells of its own."""
    rates = {"hallucination": ("hallucination_rate", ""), "miss": ("miss_rate", "miss_")}
    rates = ({"skill": ("skill", "skill_")} if has_skill(rows) else {}) | rates
    lines = [[*cells(row), *(with_interval(row, *each) for each in rates.values())] for row in rows]
    headings = [*names, *(f"{name} [95% CI]" for name in rates)]
    if has_skill(rows) and has_auroc(rows):
        headings.insert(at := len(names) + 1, "AUROC")
        for line, row in zip(lines, rows, strict=True):
            line.insert(at, "-" if row["auroc"] is None else f"{row['auroc']:.2f}")
    return text_table(headings, lines)


def model_label(row: Mapping[str, Any]) -> str:
    """A model's name, with its decoding unless that is greedy."""
    return model_name({**row, "model": row["model"] + " (control)" * row["is_control"]})


def wrapped(notes: Iterable[str]) -> str:
    return "\n".join(
        textwrap.fill(
            note, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        for note in notes
    )


def _show(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(round(value, 4)) if abs(value) >= 0.001 else f"{value:.3g}"
    return printable(str(value))


def titled(title: str, names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A table under its title, or nothing if it has no rows."""
    return f"{title}\n{text_table(names, rows)}" if rows else ""
