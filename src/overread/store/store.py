"""Read and write the store's format, which docs/reference/store.md describes."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from overread.core.errors import OverreadError
from overread.core.hashing import bytes_digest, file_digest
from overread.core.schemas import CORE_TABLES
from overread.store.blobs import Blobs

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

FORMAT_VERSION = 2
FORMAT_KEY = "format.json"
_POINTER_KEY = "latest"
DOOMED_KEY = "gc/doomed.json"
_THREADS = 8
_ROWS_PER_SHARD = 500_000

# The keys of each table's shards.
Shards = dict[str, list[str]]


@dataclass(frozen=True)
class Manifest:
    run_id: str
    parent: str | None
    tables: Shards
    data_docs: str


class Store:
    def __init__(self, blobs: Blobs) -> None:
        self.blobs = blobs
        self._verified: dict[str, Path] = {}

    @cached_property
    def format(self) -> dict[str, Any]:
        """Read `format.json`. It is empty until the store has been created."""
        return self.find_json(FORMAT_KEY) or {}

    def added_columns(self, table: str) -> dict[str, Any]:
        """Give the types of the columns that some of a table's shards lack, and read as null."""
        return dict(self.format.get("added_columns", {}).get(table, {}))

    def keys(self, prefix: str) -> list[str]:
        return [info.key for info in self.blobs.objects(prefix)]

    def find_json(self, key: str) -> dict[str, Any] | None:
        data = self.blobs.get(key)
        return None if data is None else self._decode(key, data)

    @cached_property
    def _doomed(self) -> frozenset[str]:
        """List the keys that `gc` is about to delete, which no run may start to rely on."""
        return frozenset((self.find_json(DOOMED_KEY) or {}).get("keys", ()))

    def put_json(self, key: str, value: dict[str, Any]) -> None:
        self.blobs.put(key, encode_json(value))

    def get_json(self, key: str) -> dict[str, Any]:
        return self._decode(key, self.blobs.get(key) or b"")

    def _decode(self, key: str, data: bytes) -> dict[str, Any]:
        try:
            return dict(json.loads(data))
        except (ValueError, TypeError):
            raise OverreadError(
                f"{self.blobs.url(key)}: missing or damaged; restore it from a backup"
            ) from None

    def write(self, prefix: str, table: pa.Table) -> str:
        """Store a shard under the hash of its bytes, so that equal shards are kept once."""
        sink = pa.BufferOutputStream()
        # Column notes stay out of the bytes: rewording one must not change every key.
        # Whether a column may be null is for the gate to judge, by name.
        bare = pa.schema([(field.name, field.type) for field in table.schema])
        pq.write_table(table.cast(bare).combine_chunks(), sink, compression="zstd")
        data = sink.getvalue().to_pybytes()
        key = f"{prefix}/{bytes_digest(data)}.parquet"
        while key in self._doomed:
            key = f"{PurePosixPath(key).parent}/again/{PurePosixPath(key).name}"
        if not self.is_whole(key):
            self.blobs.put(key, data)
        return key

    def write_tables(self, **tables: pa.Table) -> Shards:
        return {name: [self.write(f"tables/{name}", table)] for name, table in tables.items()}

    def write_query(self, name: str, rows: "DuckDBPyRelation") -> list[str]:
        """Store a query's rows as a table's shards. With no rows it has one empty shard."""
        batches = rows.to_arrow_reader(_ROWS_PER_SHARD)
        keys = [self.write(f"tables/{name}", pa.table(batch)) for batch in batches]
        return keys or [self.write(f"tables/{name}", batches.schema.empty_table())]

    def is_whole(self, key: str) -> bool:
        """Tell whether a shard exists and still has the bytes that its name promises."""
        for afresh in () if key in self._verified else (False, True):
            if (path := self.blobs.local_path(key, afresh=afresh)) is None:
                break
            with suppress(FileNotFoundError):
                if file_digest(path) == PurePosixPath(key).stem:
                    self._verified[key] = path
                    break
        return key in self._verified

    def whole(self, keys: Iterable[str]) -> list[str]:
        """Select the shards that are whole, fetching them in parallel."""
        keys = list(keys)
        if len(unknown := set(keys) - self._verified.keys()) < 2:
            return list(filter(self.is_whole, keys))
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(self.is_whole, unknown))
        return [key for key in keys if key in self._verified]

    def paths(self, keys: Iterable[str]) -> list[Path]:
        keys = list(keys)
        for key in set(keys).difference(self.whole(keys)):
            raise OverreadError(
                f"{self.blobs.url(key)}: the shard is missing or damaged; 'overread run' remakes it"
            )
        return [self._verified[key] for key in keys]

    def read(
        self, name: str, keys: Iterable[str], columns: Sequence[str] | None = None
    ) -> pa.Table:
        parts = [pq.ParquetFile(path).read(columns) for path in self.paths(keys)]
        if not parts:
            return CORE_TABLES[name].of().select(columns or CORE_TABLES[name].schema.names)
        table = pa.concat_tables(parts, promote_options="default")
        for column, kind in self.added_columns(name).items():
            if column not in table.column_names and column in (columns or [column]):
                table = table.append_column(column, pa.nulls(len(table), _arrow_type(kind)))
        return table.select(columns) if columns else table

    def reusable(self, prefix: str) -> list[str]:
        return [key for key in self.keys(f"{prefix}/") if key not in self._doomed]

    def cached(self, prefix: str) -> list[str]:
        """List a cache's shards. A damaged one is skipped, so that its work is done again."""
        keys = self.reusable(prefix)
        # One that went missing may have been merged into a newer one.
        while len(whole := self.whole(keys)) < len(keys) and (now := self.reusable(prefix)) != keys:
            keys = now
        return whole

    def remember(self, name: str, shards: Shards) -> None:
        """Leave a note of shards that a later run may reuse."""
        if self.blobs.get(key := f"notes/{name}/shards.json") != encode_json(shards):
            self.put_json(key, shards)

    def recall(self, prefix: str) -> list[Shards]:
        """Read the notes at or under a name, except those with a damaged or doomed shard."""
        notes = []
        for key in self.keys(f"notes/{prefix}/"):
            with suppress(OverreadError):
                notes.append(self.get_json(key))
        return [
            note
            for note in notes
            if all(
                key not in self._doomed and self.is_whole(key)
                for keys in note.values()
                for key in keys
            )
        ]

    def latest_run_id(self) -> str | None:
        pointer = self.blobs.get(_POINTER_KEY)
        return None if pointer is None else pointer.decode(errors="replace").strip()

    def manifest(self, run_id: str) -> Manifest:
        if manifest := self.find_manifest(run_id):
            return manifest
        cure = "restore it from a backup"
        if run_id == self.latest_run_id():
            cure += ", or return to the run before it with 'overread rollback'"
        where = self.blobs.url(f"runs/{run_id}/manifest.json")
        raise OverreadError(f"{where}: missing or damaged; {cure}")

    def find_manifest(self, run_id: str) -> Manifest | None:
        """Return a run's manifest, or None if it is missing or damaged."""
        with suppress(ValueError, TypeError):
            return Manifest(**json.loads(self.blobs.get(f"runs/{run_id}/manifest.json") or b""))
        return None

    def parent_of(self, run_id: str) -> str | None:
        """Return a run's parent, which its plan still names if its manifest is damaged."""
        if manifest := self.find_manifest(run_id):
            return manifest.parent
        return (self.find_json(f"runs/{run_id}/plan.json") or {}).get("parent")

    def save_manifest(self, manifest: Manifest) -> None:
        self.put_json(f"runs/{manifest.run_id}/manifest.json", asdict(manifest))

    def published(self) -> Manifest:
        run_id = self.latest_run_id()
        if run_id is None:
            raise OverreadError(f"{self.blobs.url()}: no run is published yet; do 'overread run'")
        return self.manifest(run_id)

    def publish(self, manifest: Manifest) -> None:
        """Make a run the one that readers see, unless another was published since it began."""
        if self.latest_run_id() == manifest.run_id:
            return
        self.save_manifest(manifest)
        expected = None if manifest.parent is None else f"{manifest.parent}\n".encode()
        if not self.blobs.swap(_POINTER_KEY, expected, f"{manifest.run_id}\n".encode()):
            raise OverreadError(
                f"{self.blobs.url()}: run {self.latest_run_id()} was published while this one ran;"
                " run again, which reuses this run's answers"
            )

    def repoint(self, current: str, run_id: str) -> bool:
        """Publish an earlier run in place of `current`, or return False if another replaced it."""
        pointer = self.blobs.get(_POINTER_KEY)
        is_current = (pointer or b"").decode(errors="replace").strip() == current
        return is_current and self.blobs.swap(_POINTER_KEY, pointer, f"{run_id}\n".encode())


def _arrow_type(kind: Any) -> pa.DataType:
    """Read a type that is written as its name, as `[ELEMENT]` or as `{FIELD: TYPE}`."""
    if isinstance(kind, list):
        return pa.list_(pa.field("element", _arrow_type(kind[0])))
    if isinstance(kind, dict):
        return pa.struct({name: _arrow_type(field) for name, field in kind.items()})
    return pa.type_for_alias(kind)


def encode_json(value: dict[str, Any]) -> bytes:
    return json.dumps(value, indent=1, sort_keys=True).encode() + b"\n"
