"""From a run's shards to its marts."""

import csv
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from overread.benchmarks.installed import items_sql
from overread.benchmarks.runs import DBT_PROJECT
from overread.benchmarks.severity import default_policy
from overread.benchmarks.spec import BenchmarkSpec
from overread.config.settings import Settings
from overread.core.errors import OverreadError, one_line
from overread.core.scratch import scratch_folder
from overread.core.tables import Row
from overread.pipeline.dbt.decision import decision_tables
from overread.pipeline.dbt.project import (
    BASELINE_COLUMNS,
    COVERAGE_REASONS,
    DATABASE,
    ERROR_CATEGORIES,
    SEVERITY_POLICY,
    TableDescription,
    run_dbt,
)
from overread.store import Manifest, Shards, Store
from overread.store.query import create_views, literal

# In dbt's syntax, the marts that compare decodings.
DECODER_MARTS = "int_decoded+"
# Likewise those that a decision needs.
DECISION_MARTS = ("int_plain_outcomes+", "int_confidence+", "study_subgroups")
_ROWS_PER_SHARD = 500_000
_LIMITS: dict[str, Any] = {"memory_limit": "2GB"}


def build_marts(
    store: Store,
    inputs: Shards,
    specs: Sequence[BenchmarkSpec],
    policy: Sequence[Row],
    excluded: Sequence[str] = (),
    baselines: Mapping[str, Manifest] | None = None,
    on_built: Callable[[list[TableDescription]], object] = len,
    settings: Settings | None = None,
) -> Shards:
    """Build and test the shared marts and those of these benchmarks, except the `excluded`."""
    with scratch_folder() as folder:
        database = folder / DATABASE
        create_sources(database, store, inputs, specs, policy, baselines, settings)
        # Unit tests check the SQL and not the night's data, so they run with the project's tests.
        built = run_dbt(folder, specs, "build", "--exclude", "resource_type:unit_test", *excluded)
        with duckdb.connect(database, read_only=True, config=_LIMITS) as connection:
            on_built([_with_seeds(connection, mart) for mart in built])
            return {mart.name: _write(store, connection, mart) for mart in built}


def _with_seeds(connection: duckdb.DuckDBPyConnection, mart: TableDescription) -> TableDescription:
    """Each seed of its recipe as a SELECT that holds the rows."""

    def select(name: str) -> str:
        seed = connection.table(name)
        shape = json.dumps([dict(zip(seed.columns, map(str, seed.types), strict=True))])
        ((rows,),) = connection.sql(f'select to_json(list(own)) from "{name}" as own').fetchall()
        return (
            f"select unnest(from_json({literal(rows or '[]')}, {literal(shape)}), max_depth := 2)"
        )

    return mart._replace(recipe=[(name, sql or select(name)) for name, sql in mart.recipe])


def rebuild_marts(
    store: Store,
    inputs: Shards,
    specs: Sequence[BenchmarkSpec],
    policy: Sequence[Row],
    baselines: Mapping[str, Manifest],
    kept: Shards,
    wanted: Sequence[TableDescription],
) -> Shards:
    """Some marts, given the others, by the SQL that dbt once compiled. dbt is not started."""
    with scratch_folder() as folder:
        create_sources(database := folder / DATABASE, store, inputs, specs, policy, baselines)
        models = {model: sql for mart in wanted for model, sql in mart.recipe}
        read = {name: keys for name, keys in kept.items() if name in "".join(models.values())}
        try:
            with duckdb.connect(database, config=_LIMITS) as connection:
                create_views(connection, store, {k: read[k] for k in read.keys() - models.keys()})
                for model, sql in models.items():
                    connection.execute(f'create view "{model}" as {sql}')
                return {mart.name: _write(store, connection, mart) for mart in wanted}
        except duckdb.Error as error:  # as when a plug-in's model is no plain SELECT
            cause = "the marts need dbt"
            raise OverreadError(f"{cause}: {one_line(error)}", public=cause) from error


def create_sources(
    database: Path,
    store: Store,
    inputs: Shards,
    specs: Sequence[BenchmarkSpec],
    policy: Sequence[Row] = (),
    baselines: Mapping[str, Manifest] | None = None,
    settings: Settings | None = None,
) -> None:
    """Make the schema `store`, which holds all that dbt reads."""
    with duckdb.connect(database) as connection:
        create_views(connection, store, inputs, schema="store")
        _add_new_columns(connection, specs, inputs)
        _add_definitions(connection, specs, policy, settings)
        _add_baselines(connection, store, specs, baselines or {})


def _add_new_columns(
    connection: duckdb.DuckDBPyConnection, specs: Sequence[BenchmarkSpec], inputs: Shards
) -> None:
    """A version that an earlier release froze lacks the later columns, which are then null."""
    for table in (spec.items for spec in specs if spec.items.name in inputs):
        if set(table.schema.names) - set(connection.table(f"store.{table.name}").columns):
            connection.from_arrow(table.of()).create(f"store.declared_{table.name}")
            connection.execute(f"alter view store.{table.name} rename to stored_{table.name}")
            connection.execute(
                f"create view store.{table.name} as from store.declared_{table.name}"
                f" union all by name from store.stored_{table.name}"
            )


def _add_definitions(
    connection: duckdb.DuckDBPyConnection,
    specs: Sequence[BenchmarkSpec],
    policy: Sequence[Row],
    settings: Settings | None,
) -> None:
    shared = csv.DictReader((DBT_PROJECT / "coverage_reasons.csv").read_text("utf-8").splitlines())
    reasons = [*(row for spec in specs for row in spec.csv("coverage_reasons.csv")), *shared]
    tables = {
        SEVERITY_POLICY: policy or default_policy(specs),
        COVERAGE_REASONS: {row["reason"]: row for row in reasons}.values(),
        ERROR_CATEGORIES: [
            {"benchmark": spec.name, "category": name} for spec in specs for name in spec.categories
        ],
        **decision_tables(settings),
    }
    for table, rows in tables.items():
        connection.from_arrow(table.of(rows)).create(f"store.{table.name}")
    connection.execute(f"create view store.items as {items_sql(specs)}")


def _add_baselines(
    connection: duckdb.DuckDBPyConnection,
    store: Store,
    specs: Sequence[BenchmarkSpec],
    runs: Mapping[str, Manifest],
) -> None:
    """`store.earlier_TABLE`, with the columns `baseline` and `baseline_run_id` added."""
    for table, columns in BASELINE_COLUMNS.items():
        # The first has no rows, and gives the view its columns when there is no earlier run.
        selects = [
            f"(select '' as baseline, '' as baseline_run_id, {columns} from store.{table} limit 0)"
        ]
        for number, (name, run) in enumerate(runs.items()):
            if table in run.tables:
                create_views(connection, store, {table: run.tables[table]}, f"earlier_{number}")
                selects.append(
                    f"select {literal(name)}, {literal(run.run_id)}, {columns} from"
                    f" earlier_{number}.{table}"
                )
        connection.execute(f"create view store.earlier_{table} as {' union all '.join(selects)}")


def _write(
    store: Store, connection: duckdb.DuckDBPyConnection, mart: TableDescription
) -> list[str]:
    """In a fixed order, so that equal marts are equal shards."""
    connection.execute("set enable_progress_bar = false")
    batches = connection.sql(f"from {mart.name} order by {mart.order}").to_arrow_reader(
        _ROWS_PER_SHARD
    )
    keys = [store.write(f"tables/{mart.name}", pa.table(batch)) for batch in batches]
    return keys or [store.write(f"tables/{mart.name}", batches.schema.empty_table())]
