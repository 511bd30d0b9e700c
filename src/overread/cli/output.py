"""Printing rows as a table, CSV or JSON."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from overread.core.errors import UsageError
from overread.core.text import as_cell, printable
from overread.marts.published import PublishedRun
from overread.reporting.render.text import text_table

_BATCH_ROWS = 10_000


def print_cautions(run: PublishedRun) -> None:
    for caution in run.cautions:
        print(f"Note: {printable(caution)}", file=sys.stderr)


def print_result(result: Any, form: str) -> None:
    names = [column[0] for column in result.description]
    rows = (row for batch in iter(lambda: result.fetchmany(_BATCH_ROWS), []) for row in batch)
    print_rows(names, rows, form)


def print_rows(names: Sequence[str], rows: Iterable[Sequence[Any]], form: str) -> None:
    if form == "table":
        print(text_table(names, list(rows)))
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(as_cell, names))
        writer.writerows(map(as_cell, row) for row in rows)
    else:
        _print_json(names, rows)


def _print_json(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two columns are named '{twice[0]}', and JSON would lose one; use AS")
    print("[", end="")
    for number, row in enumerate(rows):
        value = _as_json(dict(zip(names, row, strict=True)))
        print(",\n" if number else "", json.dumps(value, ensure_ascii=False), sep="", end="")
    print("]")


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
