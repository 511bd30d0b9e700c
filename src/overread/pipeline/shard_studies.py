"""Which studies each shard is about, so that a page of cases opens only a few shards."""

import pyarrow as pa

from overread.core.schemas import make_table
from overread.marts.published import PublishedRun
from overread.store.query import connect, read_shards

# Those that are cut by study. A mart is cut by size, so each of its shards has nearly every study.
_OF_STUDIES = ("facts", "statements", "chains")
_OF_ITEMS = ("responses", "grades")
_ITEMS = "join (select distinct item_id, study_id from outcomes) using (item_id)"


def shard_studies(run: PublishedRun) -> pa.Table:
    found = [make_table("shard_studies", [])]
    names = [name for name in (*_OF_STUDIES, *_OF_ITEMS) if run.manifest.tables.get(name)]
    with connect(" ".join(["outcomes", *names]), main=run) as connection:
        for name in names:
            keys = list(dict.fromkeys(run.manifest.tables[name]))
            result = connection.sql(
                "select distinct $keys[file_index::bigint + 1] as shard, study_id"
                f" from {read_shards(run.store.paths(keys))} {_ITEMS * (name in _OF_ITEMS)}"
                " order by all",
                params={"keys": keys},
            )
            found.append(result.to_arrow_table().cast(found[0].schema))
    return pa.concat_tables(found)
