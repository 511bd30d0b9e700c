"""A run in progress. All that its stages share lies in the store, none on a worker's disk."""

import json
import re
import secrets
from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from overread.config import Config, parse_config
from overread.errors import UsageError
from overread.models import Identity
from overread.sources import Entry
from overread.stages import STAGES
from overread.store import Shards, Store, open_store

DATA_DOCS = "data_docs/index.html"


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}"


def check_run_id(run_id: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", run_id):
        raise UsageError(f"'{run_id}' cannot be a run's id; use letters, digits, _ and -")
    return run_id


@dataclass(frozen=True)
class Plan:
    """What a run fixes at its start."""

    started_at: str
    parent: str | None
    config_path: str
    config_text: str
    # The key of each shard's listing, by `source/shard`.
    shards: dict[str, str]
    # The key of each source's rejects from listing.
    sources: dict[str, str]
    # How many studies each source offered, by a hash of its name and of what selects them.
    sizes: dict[str, int]
    models: dict[str, Identity]
    # For each model, the splits and patients that it was trained on.
    trained_on: dict[str, dict[str, list[str]]]


@dataclass(frozen=True)
class Run:
    store: Store
    run_id: str
    plan: Plan

    @classmethod
    def open(cls, store_location: str, run_id: str) -> "Run":
        store = open_store(store_location)
        return cls(store, run_id, Plan(**store.get_json(f"runs/{run_id}/plan.json")))

    def save(self) -> None:
        self.store.put_json(self.key("plan.json"), asdict(self.plan))

    @cached_property
    def config(self) -> Config:
        return parse_config(self.plan.config_text, Path(self.plan.config_path))

    def key(self, name: str) -> str:
        return f"runs/{self.run_id}/{name}"

    def parts(self, stage: str) -> list[str]:
        mapped_over = STAGES[stage]
        return sorted(getattr(self.plan, mapped_over)) if mapped_over else ["all"]

    def shards_of(self, source: str) -> list[str]:
        return [shard for shard in sorted(self.plan.shards) if source_of(shard) == source]

    def entries(self, shard: str) -> list[tuple[str, Entry]]:
        """A shard's studies as they were listed, each with its JSON."""
        listed = self.store.read("listing", [self.plan.shards[shard]])["entry"].to_pylist()
        return [(text, Entry(**json.loads(text))) for text in listed]

    def record(self, stage: str, part: str, shards: Shards) -> None:
        self.store.put_json(self.key(f"stages/{stage}/{part}.json"), shards)

    def output(self, stage: str, part: str | None = None) -> Shards:
        """What one part of a stage wrote, or all its parts. A part that has not run is an error."""
        merged: Shards = defaultdict(list)
        for name in [part] if part else self.parts(stage):
            for table, keys in self.store.get_json(self.key(f"stages/{stage}/{name}.json")).items():
                merged[table] += keys
        return dict(merged)

    def benchmark_shards(self) -> Shards:
        """The tables that exist before any model is asked."""
        shards = {**self.output("ingest"), **self.output("build"), **self.output("render")}
        shards["rejects"] += self.plan.sources.values()
        del shards["view_requests"]
        return shards

    def built(self, table: str, shard: str) -> str:
        """One shard of a table from `build`, which writes a source's shards in order."""
        source = source_of(shard)
        return self.output("build", source)[table][self.shards_of(source).index(shard)]

    def read(self, stage: str, table: str, part: str | None = None, *columns: str) -> pa.Table:
        return self.store.read(table, self.output(stage, part)[table], columns or None)


def source_of(shard: str) -> str:
    return shard.split("/")[0]
