"""A run in progress. All that its stages share lies in the store, none on a worker's disk."""

import json
import re
import secrets
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from overread.config import Config, parse_config
from overread.errors import UsageError
from overread.facts import Study, join_facts
from overread.models import Identity
from overread.sources import Entry
from overread.stages import MAKING, STAGES
from overread.store import Shards, Store, open_store
from overread.tables import Row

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
    # The keys of `splits` and `reviews`.
    tables: Shards = field(default_factory=dict)
    # The contents of the user's own files.
    wording: list[dict[str, Any]] = field(default_factory=list)
    rationales: dict[str, str] = field(default_factory=dict)
    severity_policy: list[Row] = field(default_factory=list)
    embedder: Identity = field(default_factory=dict)
    # The frozen version to score, and the run that made its items.
    frozen: str | None = None
    origin: str | None = None
    # Why a model could not be pinned. The others are scored without it.
    unpinned: dict[str, str] = field(default_factory=dict)
    # The name under which an evaluation is kept. It is not published.
    evaluation: str | None = None
    # The flags that narrowed the run, and the most studies that it takes from a source.
    narrowed: str | None = None
    limit: int | None = None
    # The judge of free-text answers, if there is one.
    judge: Identity = field(default_factory=dict)
    # As in its request, if it is a fine-tune.
    training: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    model: str
    # By shard; None for all of it.
    studies: dict[str, list[str] | None]
    gpus: int = 0
    # Whether it is known to hold something that the model has not answered.
    is_new: bool = False


@dataclass(frozen=True)
class Run:
    store: Store
    run_id: str
    plan: Plan
    _receipts: dict[str, Shards] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def open(cls, store_location: str, run_id: str) -> "Run":
        store = open_store(store_location)
        return cls(store, run_id, Plan(**store.get_json(f"runs/{run_id}/plan.json")))

    def save(self) -> None:
        self.store.put_json(self.key("plan.json"), asdict(self.plan))

    @cached_property
    def config(self) -> Config:
        config = parse_config(self.plan.config_text, Path(self.plan.config_path))
        if self.plan.training:
            return config.for_training(self.plan.training["settings"])
        return config.narrowed(limit=self.plan.limit)

    def key(self, name: str) -> str:
        return f"runs/{self.run_id}/{name}"

    @property
    def data_docs(self) -> str:
        return f"runs/{self.plan.origin or self.run_id}/{DATA_DOCS}"

    @property
    def has_reports(self) -> bool:
        """By what was built, since a frozen version keeps its benchmarks whatever the config."""
        return "reference_reports" in self.output("build")

    @property
    def has_vqa(self) -> bool:
        return "questions" in self.output("build")

    @property
    def has_traces(self) -> bool:
        return "gold_traces" in self.output("build")

    def parts(self, stage: str) -> list[str]:
        if (mapped_over := STAGES.get(stage)) is None:
            return ["all"]
        return sorted(self.jobs if mapped_over == "jobs" else getattr(self.plan, mapped_over))

    def save_jobs(self, jobs: dict[str, Job]) -> None:
        self.store.put_json(
            self.key("jobs.json"), {name: asdict(job) for name, job in jobs.items()}
        )
        # Jobs that are cut anew, after their task was cleared, are not the ones that were done.
        for key in self.store.keys(self.key("stages/score/")):
            self.store.blobs.delete(key)

    @cached_property
    def jobs(self) -> dict[str, Job]:
        return {
            name: Job(**job) for name, job in self.store.get_json(self.key("jobs.json")).items()
        }

    def is_done(self, stage: str, part: str) -> bool:
        return self.store.blobs.stamp(self.key(f"stages/{stage}/{part}.json")) is not None

    def shards_of(self, source: str) -> list[str]:
        return [shard for shard in sorted(self.plan.shards) if source_of(shard) == source]

    def entries(self, shard: str) -> list[tuple[str, Entry]]:
        """A shard's studies as they were listed, each with its JSON."""
        listed = self.store.read("listing", [self.plan.shards[shard]])["entry"].to_pylist()
        return [(text, Entry(**json.loads(text))) for text in listed]

    def record(self, stage: str, part: str, shards: Shards) -> None:
        self.store.put_json(key := self.key(f"stages/{stage}/{part}.json"), shards)
        self._receipts[key] = shards

    def output(self, stage: str, part: str | None = None) -> Shards:
        """What one part of a stage wrote, or all its parts. A part that has not run is an error."""
        maker = self.plan.origin if self.plan.origin and stage in MAKING else self.run_id
        merged: Shards = defaultdict(list)
        for name in [part] if part else self.parts(stage):
            if (key := f"runs/{maker}/stages/{stage}/{name}.json") not in self._receipts:
                self._receipts[key] = self.store.get_json(key)
            for table, keys in self._receipts[key].items():
                merged[table] += keys
        return dict(merged)

    def benchmark_shards(self) -> Shards:
        """The tables that exist before any model is asked."""
        shards = {**self.output("ingest"), **self.output("build"), **self.output("render")}
        shards["rejects"] += self.plan.sources.values()
        shards["statements"] += self.output("condition").get("conditioned", [])
        del shards["view_requests"]
        return shards | self.plan.tables

    def built(self, table: str, shard: str) -> str:
        """One shard of a table from `build`, which writes a source's shards in order."""
        source = source_of(shard)
        return self.output("build", source)[table][self.shards_of(source).index(shard)]

    def statements(self, shard: str, *columns: str, of: list[str] | None = None) -> pa.Table:
        """One shard's, under every condition; with `of`, only those of some studies."""
        source = source_of(shard)
        at = self.shards_of(source).index(shard)
        conditioned = self.output("condition", source).get("conditioned", [])[at : at + 1]
        keys = [self.built("statements", shard), *conditioned]
        table = self.store.read("statements", keys, list({*columns, "study_id"}))
        return (table if of is None else table.filter(pc.field("study_id").isin(of))).select(
            columns
        )

    def studies(self, shard: str) -> list[Study]:
        tables = (self.read("ingest", name, shard).to_pylist() for name in ("studies", "facts"))
        return join_facts(*tables)

    def read(self, stage: str, table: str, part: str | None = None, *columns: str) -> pa.Table:
        return self.store.read(table, self.output(stage, part)[table], columns or None)


def source_of(shard: str) -> str:
    return shard.split("/")[0]
