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


def with_history(run: Run, shards: Shards) -> Shards:
    """These tables, and this run's rows of their histories."""
    histories = {}
    for name in shards.keys() & KEPT_IN_HISTORY:
        table = run.store.read(name, shards[name])
        histories[name + SUFFIX] = table.add_column(0, "run_id", pa.repeat(run.run_id, len(table)))
    return shards | run.store.write_tables(**histories)


def appended(run: Run, table: str, tonight: list[str]) -> list[str]:
    """The shards of the run before, and then these."""
    keys = run.store.manifest(run.plan.parent).tables.get(table, []) if run.plan.parent else []
    whole = run.store.whole(keys)
    for key in set(keys).difference(whole):
        notice(run.run_id, f"{run.store.blobs.url(key)} is damaged, so '{table}' lacks its rows")
    return [*whole, *tonight]
