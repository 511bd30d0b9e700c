"""dbt's documentation site for a run. It holds the columns' names and types, and no row."""

import tempfile
from dataclasses import replace
from pathlib import Path

import duckdb

from overread.benchmarks.runs import benchmarks_in
from overread.marts.published import PublishedRun
from overread.pipeline.dbt.project import DATABASE, run_dbt


def catalog_page(run: PublishedRun) -> bytes:
    # One shard is enough to show the columns.
    tables = {name: keys[-1:] for name, keys in run.manifest.tables.items()}
    sample = replace(run, manifest=replace(run.manifest, tables=tables))
    with tempfile.TemporaryDirectory(prefix="overread-catalog-") as name:
        with duckdb.connect(Path(name, DATABASE)) as connection:
            # dbt looks for the marts in the first schema, and for their sources in the second.
            for schema in ("main", "store"):
                sample.create_views(connection, schema)
        run_dbt(Path(name), benchmarks_in(run), "docs", "generate", "--static")
        return Path(name, "project/target/static_index.html").read_bytes()
