"""What dbt is shown of earlier runs: the one before this, and each frozen version's."""

import duckdb

from overread.progress import notice
from overread.stages.run import Run
from overread.store.query import create_views, literal
from overread.store.versions import PREVIOUS, frozen_versions

_COLUMNS = {
    "statements": "item_id, benchmark, source, step, claim, condition",
    "grades": "item_id, model, decoding, outcome",
    "models": "model, identity",
}


def create_baseline_views(connection: duckdb.DuckDBPyConnection, run: Run) -> None:
    """`store.earlier_TABLE`, with the columns `baseline` and `baseline_run_id` added."""
    baselines = {name: each.run_id for name, each in frozen_versions(run.store).items()}
    if run.plan.parent:
        baselines[PREVIOUS] = run.plan.parent
    # The first has no rows, and gives the view its columns when there is no earlier run.
    selects = {table: [f"({_select(table, '', '', 'store')} limit 0)"] for table in _COLUMNS}
    for number, (name, run_id) in enumerate(baselines.items()):
        tables = run.store.manifest(run_id).tables
        shards = {table: tables[table] for table in _COLUMNS}
        keys = [key for keys in shards.values() for key in keys]
        if run.store.whole(keys) != keys:
            notice(run.run_id, f"a shard of run {run_id} is damaged, so no trend starts from it")
            continue
        create_views(connection, run.store, shards, schema=f"earlier_{number}")
        for table in _COLUMNS:
            selects[table].append(_select(table, name, run_id, f"earlier_{number}"))
    for table, parts in selects.items():
        connection.execute(f"create view store.earlier_{table} as {' union all '.join(parts)}")


def _select(table: str, name: str, run_id: str, schema: str) -> str:
    labels = f"{literal(name)} as baseline, {literal(run_id)} as baseline_run_id"
    return f"select {labels}, {_COLUMNS[table]} from {schema}.{table}"
