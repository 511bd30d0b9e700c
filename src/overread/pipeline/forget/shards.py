"""Read every table's shards in a store, whether or not a kept run uses them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from overread.store import Store
from overread.store.layout import Holds, kind_of


def folder_of(key: str) -> str:
    return "/".join(part for part in PurePosixPath(key).parts[:-1] if part != "again")


def table_of(key: str) -> str:
    """Name the table that a shard belongs to. A cache is named by its first folder."""
    return key.removeprefix("tables/").partition("/")[0]


class AllShards:
    def __init__(self, store: Store) -> None:
        self.store = store
        # An object of no known kind is under None.
        self.holding: dict[Holds | None, list[str]] = defaultdict(list)
        for key in store.keys(""):
            self.holding[kind.holds if (kind := kind_of(key)) else None].append(key)
        self.keys = store.whole(self.holding[Holds.ROWS])
        self.damaged = sorted(set(self.holding[Holds.ROWS]).difference(self.keys))

    @cached_property
    def schemas(self) -> dict[str, pa.Schema]:
        return dict(zip(self.keys, map(pq.read_schema, self.store.paths(self.keys)), strict=True))

    def read(self, columns: Collection[str], *tables: str) -> Iterator[tuple[str, pa.Table]]:
        """Yield each shard that has any of these columns, with only those columns."""
        for key, schema in self.schemas.items():
            present = [name for name in schema.names if name in columns]
            if present and (not tables or table_of(key) in tables):
                yield key, self.store.read(table_of(key), [key], present)


def is_among(column: pa.ChunkedArray, values: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(column.cast(pa.string()), pa.array(values, pa.string()))


def distinct(column: pa.ChunkedArray) -> set[str]:
    return set(column.unique().drop_null().to_pylist())
