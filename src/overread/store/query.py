"""DuckDB over a run's shards."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from overread.errors import UsageError
from overread.store.store import Shards, Store
from overread.tables import Row


def create_views(
    connection: duckdb.DuckDBPyConnection, store: Store, tables: Shards, schema: str = "main"
) -> list[str]:
    """Give each table a view, and return the files behind them."""
    connection.execute(f"create schema if not exists {schema}")
    files = []
    for name, keys in tables.items():
        paths = [str(store.path(key)) for key in dict.fromkeys(keys)]
        # DuckDB reads a path as a glob, and a folder named like `a=b` as a column.
        patterns = ["".join(f"[{c}]" if c in "*?[" else c for c in path) for path in paths]
        literals = ", ".join("'" + pattern.replace("'", "''") + "'" for pattern in patterns)
        connection.execute(
            f'create view {schema}."{name}" as'
            f" from read_parquet([{literals}], hive_partitioning = false)"
        )
        files += paths + patterns
    return files


@contextmanager
def query(store: Store, sql: str, *parameters: object) -> Iterator[duckdb.DuckDBPyConnection]:
    """The open result of one SELECT over the published run. It can touch no other file."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        files = create_views(connection, store, store.published().tables)
        connection.execute("set allowed_paths = ?", [files])
        connection.execute("set enable_external_access = false; set lock_configuration = true")
        try:
            statements = connection.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise UsageError(
                    "the published run is read-only; give one SELECT, SHOW or DESCRIBE"
                )
            yield connection.execute(sql, parameters)
        except duckdb.Error as error:
            cause = " ".join(str(error).split("\nLINE ")[0].split())
            raise UsageError(f"{cause} ('show tables' lists the tables)") from None


def rows(store: Store, sql: str, *parameters: object) -> list[Row]:
    with query(store, sql, *parameters) as result:
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
