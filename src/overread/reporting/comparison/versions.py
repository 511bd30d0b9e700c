"""A benchmark's versions: listing them, freezing one, and what differs between two."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from overread.benchmarks.runs import open_run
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
_COUNTS = f"""
    select source, step, claim, condition,
        count_if(change = 'kept') as n_kept,
        count_if(change = 'added') as n_added,
        count_if(change = 'removed') as n_removed
    from ({_CHANGES}) group by all
"""
_ITEMS = f"""
    select change, item_id, study_id, step, condition, is_true, text
    from ({_CHANGES}) where change != 'kept' order by study_id, step, text, condition, item_id
"""


def list_versions(store: Store) -> list[tuple[str, str, int, str]]:
    """Each kept name, with its benchmark version, its number of items and its run."""
    names = [
        LATEST,
        *([PREVIOUS] if store.published().parent else []),
        *frozen_versions(store),
        *evaluations(store),
        *([TRIAL] if last_trial(store) else []),
    ]
    runs = {name: open_run(store, name) for name in names}
    return [(name, run.version, run.n_items, run.manifest.run_id) for name, run in runs.items()]


@contextmanager
def version_changes(
    before: PublishedRun, after: PublishedRun, *, items: bool
) -> Iterator[tuple[tuple[int, ...], Any]]:
    """How many items are kept, added and removed, and the open result of those that differ."""
    runs = {
        name: replace(run, derived={"items": run.items})
        for name, run in (("before", before), ("after", after))
    }
    with connect("items", **runs) as connection:
        (totals,) = connection.execute(
            f"select sum(n_kept), sum(n_added), sum(n_removed) from ({_COUNTS})"
        ).fetchall()
        changed = f"from ({_COUNTS}) where n_added + n_removed > 0 order by all"
        yield totals, connection.execute(_ITEMS if items else changed)


def freeze_run(run: PublishedRun, name: str) -> FrozenVersion:
    run_id = run.manifest.run_id
    origin, now = Plan.load(run.store, run_id).origin or run_id, datetime.now(UTC)
    version = FrozenVersion(name, run.version, run.n_items, origin, f"{now:%Y-%m-%d %H:%M:%S}")
    keep_frozen(run.store, version)
    return version
