"""A check of one row, and how its results become a column for an expectation to judge."""

from collections.abc import Callable, Mapping

import pyarrow as pa

from overread.tables import Row

Tables = Mapping[str, pa.Table]
Checks = dict[str, Callable[[Row], object]]


def with_checks(table: pa.Table, checks: Checks) -> pa.Table:
    rows = table.to_pylist()
    for column, check in checks.items():
        table = table.append_column(column, pa.array(list(map(check, rows))))
    return table
