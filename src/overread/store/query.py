"""DuckDB over a run's shards."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from overread.errors import UsageError
from overread.store.store import Manifest, Shards, Store
from overread.tables import Row

_CATALOGUE = re.compile(r"\bshow\b|information_schema|duckdb_|sqlite_|pg_|pragma|query", re.I)


def literal(text: str) -> str:
    """For a view's definition, which can take no parameter."""
    return "'" + text.replace("'", "''") + "'"


def create_views(
    connection: duckdb.DuckDBPyConnection, store: Store, tables: Shards, schema: str = "main"
) -> list[str]:
    """Give each table a view, and return the files behind them."""
    connection.execute(f"create schema if not exists {schema}")
    files = []
    for name, keys in tables.items():
        paths = list(map(str, store.paths(dict.fromkeys(keys))))
        # DuckDB reads a path as a glob, and a folder named like `a=b` as a column.
        patterns = ["".join(f"[{c}]" if c in "*?[" else c for c in path) for path in paths]
        literals = ", ".join(map(literal, patterns))
        # A history holds shards of earlier releases, whose columns may be fewer.
        options = f"hive_partitioning = false, union_by_name = {name.endswith('_history')}"
        connection.execute(
            f'create view {schema}."{name}" as from read_parquet([{literals}], {options})'
        )
        files += paths + patterns
    return files


@contextmanager
def connect(store: Store, **schemas: Shards) -> Iterator[duckdb.DuckDBPyConnection]:
    """Views of the tables of each schema. It can touch no other file."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        # It would be drawn on standard output, among the results.
        connection.execute("set enable_progress_bar = false")
        files = [
            file
            for schema, tables in schemas.items()
            for file in create_views(connection, store, tables, schema)
        ]
        connection.execute("set allowed_paths = ?", [files])
        connection.execute("set enable_external_access = false; set lock_configuration = true")
        yield connection


@contextmanager
def query(
    store: Store, sql: str, run: Manifest | None = None, **parameters: object
) -> Iterator[duckdb.DuckDBPyConnection]:
    """The open result of one SELECT over a run, by default the published one."""
    tables = (run or store.published()).tables
    # A table's shards may have to be fetched, so a query gets those that it can be naming.
    named = {name: keys for name, keys in tables.items() if name in sql.lower()}
    with connect(
        store, main=tables if _CATALOGUE.search(sql) or not named else named
    ) as connection:
        try:
            statements = connection.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise UsageError(
                    "the published run is read-only; give one SELECT, SHOW or DESCRIBE"
                )
            yield connection.execute(sql, parameters or None)
        except duckdb.Error as error:
            cause = " ".join(str(error).split("\nLINE ")[0].split())
            raise UsageError(f"{cause} ('show tables' lists the tables)") from None


def rows(store: Store, sql: str, **parameters: object) -> list[Row]:
    with query(store, sql, None, **parameters) as result:
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
