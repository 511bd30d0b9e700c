"""Reading a result's rows from the marts, reshaping them, and choosing among them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from overread.core.decodings import GREEDY
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.marts.columns import Value, read
from overread.marts.published import PublishedRun

_WHO = ("model", "is_control", "decoding", "benchmark")


def mart(
    name: str, order: Callable[[Row], Any] | None = None, **wanted: object
) -> Callable[[PublishedRun], list[Row]]:
    """Make the reader of a mart's rows that have the `wanted` values, sorted by `order`."""

    def rows_of(run: PublishedRun) -> list[Row]:
        rows = run.mart(name, **wanted)
        return sorted(rows, key=order) if order else rows

    return rows_of


def grouped(rows: Iterable[Row], *by: str) -> list[tuple[Row, list[Row]]]:
    """Group rows by model, decoding, benchmark and `by`. Each group comes with those values."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple((name, row[name]) for name in (*_WHO, *by) if name in row)].append(row)
    return [(dict(key), group) for key, group in groups.items()]


def totals(rows: Iterable[Row], by: Sequence[str], counts: Sequence[str]) -> list[Row]:
    """Add up `counts` in each group of `grouped`."""
    return [
        key | {name: sum(row[name] for row in group) for name in counts}
        for key, group in grouped(rows, *by)
    ]


def pivot(rows: Sequence[Row], by: Sequence[str], across: str, values: Iterable[Any]) -> list[Row]:
    """Make each group of `grouped` one row, with columns VALUE_NAME for each value of `across`."""
    empty = dict.fromkeys(f"{value}_{name}" for value in values for row in rows[:1] for name in row)
    return [
        empty | key | {f"{row[across]}_{name}": row[name] for row in group for name in row}
        for key, group in grouped(rows, *by)
    ]


def share(count: Value, total: Value) -> Callable[[Row], float | None]:
    return lambda row: read(count, row) / read(total, row) if read(total, row) else None


def plain(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["condition"] == PLAIN]


def real_models(rows: list[Row]) -> list[Row]:
    """Leave out the controls, unless there is nothing else."""
    return [row for row in rows if not row["is_control"]] or rows


def first_decodings(rows: list[Row]) -> list[Row]:
    """Keep each model's rows under greedy, or else under one other decoding."""
    ordered = sorted(rows, key=lambda row: (row["decoding"] == GREEDY, row["decoding"]))
    chosen = {row["model"]: row["decoding"] for row in ordered}
    return [row for row in rows if row["decoding"] == chosen[row["model"]]]


def main_models(rows: list[Row]) -> list[Row]:
    """Keep the real models under their first decodings."""
    return real_models(first_decodings(rows))


def first_plain(rows: list[Row]) -> list[Row]:
    """Keep the plain condition under each model's first decoding."""
    return first_decodings(plain(rows))
