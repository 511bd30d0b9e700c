"""The `_history` tables. A night adds one shard to each, and reads none of the earlier ones."""

import pyarrow as pa

from overread.core.progress import notice
from overread.pipeline.run import Run
from overread.store import Shards

SUFFIX = "_history"
KEPT_IN_HISTORY = (
    *("hallucination_rates", "pooled_rates", "hallucination_severity", "leaderboard"),
    *("rate_trends", "regressions", "acceptance"),
)


def histories(run: Run, shards: Shards) -> Shards:
    """Add this run's rows to the history of each of these tables that has one."""
    extended = {}
    for name in (name for name in KEPT_IN_HISTORY if name in shards):
        table, history = run.store.read(name, shards[name]), name + SUFFIX
        rows = table.add_column(0, "run_id", pa.repeat(run.run_id, len(table)))
        extended[history] = appended(run, history, [run.store.write(f"tables/{history}", rows)])
    return extended


def appended(run: Run, table: str, tonight: list[str]) -> list[str]:
    """List a table's whole shards in the run before, and then tonight's."""
    keys = run.store.manifest(run.plan.parent).tables.get(table, []) if run.plan.parent else []
    whole = run.store.whole(keys)
    for key in set(keys).difference(whole):
        notice(run.run_id, f"{run.store.blobs.url(key)} is damaged, so '{table}' lacks its rows")
    return [*whole, *tonight]
