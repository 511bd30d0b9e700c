"""A benchmark's versions: listing them, freezing one, and finding how the items of two differ."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from duckdb import DuckDBPyConnection

from overread.benchmarks.runs import open_run
from overread.core.tables import Row
from overread.marts.published import PublishedRun
from overread.pipeline.run import Plan
from overread.store import Store
from overread.store.query import connect
from overread.store.versions import (
    LATEST,
    PREVIOUS,
    TRIAL,
    FrozenVersion,
    evaluations,
    frozen_versions,
    keep_frozen,
    last_trial,
)

_CHANGES = """
    select *, if(item_id in (select item_id from before.items), 'kept', 'added') as change
    from after.items
    union all by name
    select *, 'removed' as change from before.items anti join after.items using (item_id)
"""
_COUNTS = """
    source, step, claim, condition,
    count_if(change = 'kept')::bigint as n_kept,
    count_if(change = 'added')::bigint as n_added,
    count_if(change = 'removed')::bigint as n_removed
"""
_CHANGED_CLAIMS = f"""
    select {_COUNTS} from changes group by all having n_added + n_removed > 0 order by all
"""
_CHANGED_ITEMS = """
    select change, item_id, study_id, step, condition, is_true, text
    from changes where change != 'kept' order by study_id, step, text, condition, item_id
"""


def list_versions(store: Store) -> list[tuple[str, str, int, str]]:
    """List each kept name with its benchmark version, its number of items and its run."""
    names = [
        LATEST,
        *([PREVIOUS] if store.published().parent else []),
        *frozen_versions(store),
        *evaluations(store),
        *([TRIAL] if last_trial(store) else []),
    ]
    runs = {name: open_run(store, name) for name in names}
    return [(name, run.version, run.n_items, run.manifest.run_id) for name, run in runs.items()]


def freeze_run(run: PublishedRun, name: str) -> FrozenVersion:
    run_id = run.manifest.run_id
    origin, now = Plan.load(run.store, run_id).origin or run_id, datetime.now(UTC)
    version = FrozenVersion(name, run.version, run.n_items, origin, f"{now:%Y-%m-%d %H:%M:%S}")
    keep_frozen(run.store, version)
    return version


def item_counts(before: PublishedRun, after: PublishedRun) -> list[Row]:
    """Count the items kept, added and removed, by benchmark, source, claim and condition."""
    with _changes(before, after) as connection:
        result = connection.sql(f"select benchmark, {_COUNTS} from changes group by all")
        return list(result.to_arrow_table().to_pylist())


@contextmanager
def changed_items(
    before: PublishedRun, after: PublishedRun, *, one_by_one: bool
) -> Iterator[DuckDBPyConnection]:
    """Open a result that lists the items which differ, or counts them by claim."""
    with _changes(before, after) as connection:
        yield connection.execute(_CHANGED_ITEMS if one_by_one else _CHANGED_CLAIMS)


@contextmanager
def _changes(before: PublishedRun, after: PublishedRun) -> Iterator[DuckDBPyConnection]:
    """Connect to a view `changes`, which has every item of either run with its `change`."""
    with connect(before.items + after.items, before=before, after=after) as connection:
        connection.execute(f"create view before.items as {before.items}")
        connection.execute(f"create view after.items as {after.items}")
        connection.execute(f"create view changes as {_CHANGES}")
        yield connection
