"""The model that a card is about, and its rows of each mart."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from overread.core.decodings import GREEDY
from overread.core.errors import OverreadError, UsageError, suggest
from overread.core.tables import Row
from overread.marts.published import PublishedRun, benchmark_order


@dataclass(frozen=True)
class Subject:
    run: PublishedRun
    # Its row of `models`.
    model: Row
    decoding: str

    @classmethod
    def of(cls, run: PublishedRun, name: str, decoding: str | None) -> Self:
        models, run_id = {row["model"]: row for row in run.models}, run.manifest.run_id
        if name not in models:
            raise UsageError(f"run {run_id} has no model '{name}'; {suggest(name, models)}")
        if models[name]["status"] != "ok":
            raise OverreadError(f"model '{name}' failed in run {run_id}; name another with --run")
        if not run.has("subgroup_rates"):
            raise OverreadError(f"run {run_id} lacks the tables of a card; run or audit again")
        known = {row["decoding"] for row in run.counts if row["model"] == name}
        decoding = decoding or (GREEDY if GREEDY in known else min(known))
        if decoding not in known:
            raise UsageError(
                f"'{name}' has no answers under '{decoding}'; {suggest(decoding, known)}"
            )
        return cls(run, models[name], decoding)

    @property
    def who(self) -> Row:
        return {"model": self.model["model"], "decoding": self.decoding}

    def mart(self, name: str, **wanted: object) -> list[Row]:
        return self.run.mart(name, **self.who, **wanted)

    @cached_property
    def tests(self) -> list[Row]:
        """Its rows of `leaderboard`: one for each benchmark and part."""
        rows = self.mart("leaderboard")
        return sorted(rows, key=lambda row: (benchmark_order(row["benchmark"]), row["part"] or ""))

    @cached_property
    def benchmarks(self) -> list[str]:
        return sorted(
            {row["benchmark"] for row in self.mart("outcome_counts")}, key=benchmark_order
        )

    def is_about(self, row: Row) -> bool:
        """Tell whether a row is of this model and decoding, or of no model at all."""
        return all(row.get(name, value) == value for name, value in self.who.items())
