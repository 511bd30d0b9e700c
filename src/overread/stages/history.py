"""The `_history` tables. A night adds one shard to each, and reads none of the earlier ones."""

import pyarrow as pa

from overread.progress import notice
from overread.stages.run import Run

SUFFIX = "_history"
# Every run has these, so no night breaks a history.
KEPT_IN_HISTORY = (
    *("hallucination_rates", "pooled_rates", "hallucination_severity", "leaderboard"),
    *("rate_trends", "regressions"),
)


def with_history(run_id: str, tables: dict[str, pa.Table]) -> dict[str, pa.Table]:
    """The tables, and this run's rows of their histories."""
    return tables | {
        name + SUFFIX: table.add_column(0, "run_id", pa.array([run_id] * len(table), pa.string()))
        for name, table in tables.items()
        if name in KEPT_IN_HISTORY
    }


def appended(run: Run, table: str, tonight: list[str]) -> list[str]:
    """The shards of the run before, and then these."""
    keys = run.store.manifest(run.plan.parent).tables.get(table, []) if run.plan.parent else []
    whole = run.store.whole(keys)
    for key in set(keys).difference(whole):
        notice(run.run_id, f"{run.store.blobs.url(key)} is damaged, so '{table}' lacks its rows")
    return [*whole, *tonight]
