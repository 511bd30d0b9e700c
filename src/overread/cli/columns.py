"""Plain-text tables."""

from collections.abc import Sequence
from decimal import Decimal

from overread.text import printable


def columns(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns, numbers to the right. Nothing is cut to fit a terminal."""
    cells = [list(map(_show, row)) for row in (names, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    align = [
        str.rjust if any(_is_number(row[place]) for row in rows) else str.ljust
        for place in range(len(names))
    ]
    return "\n".join(
        "  ".join(
            pad(cell, width) for pad, cell, width in zip(align, row, widths, strict=True)
        ).rstrip()
        for row in cells
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _show(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(round(value, 4)) if abs(value) >= 0.001 else f"{value:.3g}"
    return printable(str(value))
