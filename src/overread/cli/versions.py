"""overread versions"""

from pathlib import Path

from overread.cli.columns import columns
from overread.cli.sql import print_result
from overread.config import load_settings
from overread.errors import UsageError, require
from overread.store import Store, open_store
from overread.store.versions import (
    ITEM_TABLES,
    LATEST,
    PREVIOUS,
    count_items,
    evaluations,
    frozen_versions,
    manifest_of,
    version_of,
)

# A query's or question's kind stands in for a statement's claim, and its prompt for the text.
_QUERIES = """
    union all by name
    select item_id, study_id, source, part as claim, condition, is_true, prompt as text
    from {}.{}
"""
_TRACES = """
    union all by name
    select item_id, study_id, source, topic as claim, condition, question as text from {}.{}
"""
_OTHERS = {"queries": _QUERIES, "questions": _QUERIES, "gold_traces": _TRACES}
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


def versions(config: Path, old: str | None, new: str, items: bool, form: str) -> None:
    require("marts", "duckdb")
    from overread.store.query import connect

    store = open_store(load_settings(config).store)
    if old is None:
        if items or form != "table":
            raise UsageError("--items and --format go with a comparison; name a version")
        print(_listing(store))
        return
    before, after = (manifest_of(store, name) for name in (old, new))
    schemas = {
        schema: {name: each.tables[name] for name in ITEM_TABLES if name in each.tables}
        for schema, each in (("before", before), ("after", after))
    }
    with connect(store, **schemas) as connection:
        for schema, tables in schemas.items():
            queries = "".join(_OTHERS[n].format(schema, n) for n in _OTHERS if n in tables)
            connection.execute(f"create view {schema}.items as from {schema}.statements {queries}")
        if form == "table":
            totals = f"select sum(n_kept), sum(n_added), sum(n_removed) from ({_COUNTS})"
            ((kept, added, removed),) = connection.execute(totals).fetchall()
            print(
                f"From {old} ({version_of(store, before)}) to {new} ({version_of(store, after)}):"
                f" {kept:,} items kept, {added:,} added, {removed:,} removed.\n"
            )
        changed = f"from ({_COUNTS}) where n_added + n_removed > 0 order by all"
        print_result(connection.execute(_ITEMS if items else changed), form)


def _listing(store: Store) -> str:
    names = [
        LATEST,
        *([PREVIOUS] if store.published().parent else []),
        *frozen_versions(store),
        *evaluations(store),
    ]
    manifests = {name: manifest_of(store, name) for name in names}
    return columns(
        ("name", "benchmark_version", "items", "run_id"),
        [
            (name, version_of(store, each), count_items(store, each), each.run_id)
            for name, each in manifests.items()
        ],
    )
