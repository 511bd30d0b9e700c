"""SQL over a run's shards, with DuckDB."""

import glob
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from overread.core.errors import UsageError
from overread.core.tables import Row
from overread.store.store import Manifest, Shards, Store

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CATALOGUE = re.compile(r"\bshow\b|information_schema|duckdb_|sqlite_|pg_|pragma|query", re.I)
Functions = Mapping[str, Callable[..., Any]]


def literal(text: str) -> str:
    """For a view's definition, which can take no parameter."""
    return "'" + text.replace("'", "''") + "'"


@dataclass(frozen=True)
class StoredRun:
    """A run's tables: those in its manifest, and those that are worked out when it is opened."""

    store: Store
    manifest: Manifest
    # By name, SQL over the stored tables.
    derived: Mapping[str, str] = field(default_factory=dict)

    def has(self, table: str) -> bool:
        return table in self.manifest.tables or table in self.derived

    def mart(self, name: str, **wanted: object) -> list[Row]:
        """The rows of a small table that have these values. A run that lacks it has none."""
        if name in self.derived:
            rows = self.rows(f"from {name} order by all")
        else:
            keys = self.manifest.tables.get(name)
            rows = self.store.read(name, keys).to_pylist() if keys else []
        return [row for row in rows if all(row[key] == value for key, value in wanted.items())]

    def rows(
        self, sql: str, parameters: Row | None = None, functions: Functions | None = None
    ) -> list[Row]:
        """Run our own SQL, which may call Python `functions` by name."""
        with connect(sql, main=self) as connection:
            for name, function in (functions or {}).items():
                if name in sql:
                    connection.create_function(name, function)
            result = connection.execute(sql, parameters or None)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    @contextmanager
    def query(self, sql: str) -> Iterator["DuckDBPyConnection"]:
        """The open result of a user's one SELECT. Raises UsageError."""
        import duckdb

        with connect("" if _CATALOGUE.search(sql) else sql, main=self) as connection:
            try:
                kinds = [statement.type for statement in connection.extract_statements(sql)]
                if kinds != [duckdb.StatementType.SELECT]:
                    raise UsageError(
                        "the published run is read-only; give one SELECT, SHOW or DESCRIBE"
                    )
                yield connection.execute(sql)
            except duckdb.Error as error:
                cause = " ".join(str(error).split("\nLINE ")[0].split())
                raise UsageError(f"{cause} ('show tables' lists the tables)") from None

    def create_views(
        self, connection: "DuckDBPyConnection", schema: str = "main", sql: str = ""
    ) -> list[str]:
        """Give each table a view, and return the files behind them.

        Shards may have to be fetched, so with `sql` only the tables that it names get a view.
        """
        words = _words(sql)
        if not any(map(self.has, words)):
            words = {*self.manifest.tables, *self.derived}
        derived = {name: text for name, text in self.derived.items() if name in words}
        words |= _words(" ".join(derived.values()))
        stored = {name: keys for name, keys in self.manifest.tables.items() if name in words}
        files = create_views(connection, self.store, stored, schema)
        for name, text in derived.items():
            connection.execute(f"create view {schema}.{name} as {text}")
        return files


def _words(sql: str) -> set[str]:
    return set(re.findall(r"\w+", sql.lower()))


def create_views(
    connection: "DuckDBPyConnection", store: Store, tables: Shards, schema: str = "main"
) -> list[str]:
    """Give each table a view, and return the files behind them."""
    connection.execute(f"create schema if not exists {schema}")
    files: list[str] = []
    for name, keys in tables.items():
        paths = store.paths(dict.fromkeys(keys))
        added = store.added_columns(name)
        select = f"from {read_shards(paths, by_name=bool(added))}"
        if added:
            nulls = f"select unnest(from_json('{{}}', {literal(json.dumps(added))})) where false"
            select += f" union all by name {nulls}"
        connection.execute(f'create view {schema}."{name}" as {select}')
        files += dict.fromkeys([*map(str, paths), *map(_pattern, paths)])
    return files


def read_shards(paths: Iterable[Path], *, by_name: bool = False) -> str:
    """A table function. Without the option, a folder named like `a=b` would be a column."""
    literals = ", ".join(literal(_pattern(path)) for path in paths)
    return f"read_parquet([{literals}], hive_partitioning = false, union_by_name = {by_name})"


def _pattern(path: Path) -> str:
    """DuckDB reads a path as a glob."""
    return glob.escape(str(path))


@contextmanager
def connect(sql: str, **schemas: StoredRun) -> Iterator["DuckDBPyConnection"]:
    """A schema for each run, with the tables that `sql` names. It can touch no other file."""
    import duckdb  # a scoring pod loads the benchmarks without it

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        # It would be drawn on standard output, among the results.
        connection.execute("set enable_progress_bar = false")
        files = [
            file
            for name, run in schemas.items()
            for file in run.create_views(connection, name, sql)
        ]
        connection.execute("set allowed_paths = ?", [files])
        connection.execute("set enable_external_access = false; set lock_configuration = true")
        yield connection
