"""A published run, as one reader may see it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from overread.config.settings import DEFAULT_BENCHMARK
from overread.core.tables import Row
from overread.marts.formats import spaced
from overread.marts.labels import Labels
from overread.store.query import StoredRun
from overread.store.versions import amended_key


@dataclass(frozen=True, kw_only=True)
class PublishedRun(StoredRun):
    sees_restricted: bool = False
    # A SELECT of every benchmark's items.
    items: str
    # By benchmark. One that is not installed has the defaults.
    labels: Mapping[str, Labels]
    # The sources that the config restricts now. The stricter of then and now holds.
    restricted_now: Callable[[], Collection[str]] = tuple

    def labels_of(self, benchmark: str) -> Labels:
        labels = self.labels.get(benchmark, Labels())
        changes = self.remarks.get("labels", {}).get(benchmark)
        return replace(labels, **changes) if changes else labels

    @cached_property
    def remarks(self) -> Row:
        """The run's own `banner`, and its own `labels` for each benchmark. Few runs have any."""
        return self.store.find_json(f"runs/{self.manifest.run_id}/remarks.json") or {}

    @cached_property
    def plan(self) -> Row:
        """What the run fixed at its start."""
        return self.store.find_json(f"runs/{self.manifest.run_id}/plan.json") or {}

    @property
    def side_name(self) -> str:
        """The name of an evaluation or a trial, neither of which is ever published."""
        if evaluation := self.plan.get("evaluation"):
            return f"Evaluation {evaluation}"
        return "Trial" if self.plan.get("is_trial") else ""

    @cached_property
    def is_latest(self) -> bool:
        return self.store.latest_run_id() == self.manifest.run_id

    def title(self, benchmark: str) -> str:
        return self.labels_of(benchmark).title or benchmark

    def test_title(self, row: Row) -> str:
        """Name a row's benchmark, and its part if it has one."""
        return self.title(row["benchmark"]) + (f" ({spaced(row['part'])})" if row["part"] else "")

    @cached_property
    def counts(self) -> list[Row]:
        """The mart that has a row for whatever was asked, even where there is no rate."""
        return self.mart("outcome_counts")

    @cached_property
    def benchmarks(self) -> list[str]:
        return sorted({row["benchmark"] for row in self.counts}, key=benchmark_order)

    @property
    def version(self) -> str:
        return "+".join(sorted({row["benchmark_version"] for row in self.counts}))

    @property
    def n_items(self) -> int:
        return int(self.rows(f"select count(*) as n from ({self.items})")[0]["n"])

    @cached_property
    def models(self) -> list[Row]:
        return sorted(self.mart("models"), key=lambda row: (row["is_control"], row["model"]))

    @cached_property
    def caveats(self) -> dict[str, list[str]]:
        """What a reader must know of each model, by its name."""
        return {row["model"]: row["caveats"] or [] for row in self.models}

    @cached_property
    def sources(self) -> list[Row]:
        return self.rows(
            "select source, bool_or(restricted) or list_contains($now::varchar[], source)"
            " as restricted, count(*) as n_studies, count(distinct patient_id) as n_patients"
            " from studies group by source order by all",
            {"now": sorted(self.restricted_now())},
        )

    @cached_property
    def reject_counts(self) -> list[Row]:
        return self.rows(
            "select source, kind, count(*) as n from rejects group by all order by all"
        )

    @cached_property
    def night(self) -> Row:
        """Its own row of `runs`, which it lacks until it is published."""
        return next(iter(self.mart("runs", run_id=self.manifest.run_id)), {})

    @property
    def cautions(self) -> list[str]:
        """What must stand beside every table and page that is made from it."""
        cautions = []
        if narrowed := self.night.get("narrowed"):
            cautions.append(f"This run was narrowed: it holds only what {narrowed} selects.")
        if amended := self.store.find_json(amended_key(self.manifest.run_id)):
            cautions.append(
                f"A patient was forgotten on {amended['amended_at'][:10]}. This run's rates"
                " still count them, and its cases do not."
            )
        return cautions

    @cached_property
    def withheld(self) -> list[str]:
        """The sources whose pixels and text this reader may not see."""
        if self.sees_restricted:
            return []
        return [row["source"] for row in self.sources if row["restricted"]]

    @property
    def shown(self) -> list[str]:
        return [row["source"] for row in self.sources if row["source"] not in self.withheld]

    def about(self, cases: Iterable[Row]) -> Self:
        """Give the run without the shards known to hold nothing of these cases' studies."""
        if not self.has("shard_studies"):
            return self
        index = self._shard_studies
        studies = pa.array({case["study_id"] for case in cases}, pa.string())
        is_wanted = pc.is_in(index["study_id"], studies)
        others = {*index["shard"].unique().to_pylist()}
        others -= {*index.filter(is_wanted)["shard"].to_pylist()}
        # A table with no shard would have no columns.
        tables = {
            name: [key for key in keys if key not in others] or keys[:1]
            for name, keys in self.manifest.tables.items()
        }
        return replace(self, manifest=replace(self.manifest, tables=tables))

    @cached_property
    def _shard_studies(self) -> pa.Table:
        return self.store.read("shard_studies", self.manifest.tables["shard_studies"])

    def may_quote(self, source: str) -> bool:
        # A source of which no study was read has not said that it is public.
        return self.sees_restricted or source in self.shown


def benchmark_order(name: str) -> tuple[bool, str]:
    return name != DEFAULT_BENCHMARK, name
