"""A run's tables, for pandas, Polars or a notebook. It needs only DuckDB."""

from pathlib import Path

import duckdb

from overread.config import load_settings
from overread.store import open_store
from overread.store.query import create_views
from overread.store.versions import LATEST, manifest_of


def connect(config: str | Path = "overread.toml", run: str = LATEST) -> duckdb.DuckDBPyConnection:
    """A database in memory with a view of each table. It stays on its run, and blocks no later."""
    store = open_store(load_settings(Path(config)).store)
    connection = duckdb.connect()
    create_views(connection, store, manifest_of(store, run).tables)
    return connection
