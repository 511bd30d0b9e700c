"""The model that a card is about, and its rows of each mart."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from overread.core.decodings import GREEDY
from overread.core.errors import OverreadError, UsageError, suggest
from overread.core.registry import MODELS
from overread.core.tables import Row
from overread.marts.formats import percent, spaced
from overread.marts.published import PublishedRun, benchmark_order
from overread.reporting.results.safety import in_test_order

_COHORT = """
    select source, string_agg(distinct modality, ', ' order by modality) as modality,
        count(distinct patient_id) as n_patients, count(*) as n_studies,
        count(distinct patient_id) filter (where sex = 'female') as n_female,
        count(distinct patient_id) filter (where sex = 'male') as n_male,
        count(distinct patient_id) filter (where sex in ('female', 'male')) as n_with_sex,
        if(count(age_years) >= 10, quantile_cont(age_years, [0.25, 0.5, 0.75]), null) as ages
    from studies
    where study_id in (
        select study_id from outcomes
        where model = $model and decoding = $decoding and outcome not in ('excluded', 'unanswered')
    )
    group by source order by source
"""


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
        return sorted(self.mart("leaderboard"), key=in_test_order)

    @cached_property
    def benchmarks(self) -> list[str]:
        return sorted(
            {row["benchmark"] for row in self.mart("outcome_counts")}, key=benchmark_order
        )

    @cached_property
    def cohort(self) -> list[Row]:
        """For each source, the studies about which this model gave an answer."""
        return self.run.rows(_COHORT, self.who)

    @property
    def n_patients(self) -> int:
        return sum(row["n_patients"] for row in self.cohort)

    @cached_property
    def is_audited(self) -> bool:
        """Whether the run had only written reports, and no picture."""
        return not (self.run.has("views") and self.run.rows("select 1 from views limit 1"))

    @property
    def is_recorded(self) -> bool:
        """Whether its answers were read from a file."""
        kind = self.model["kind"]
        return kind in MODELS.names(built_in=True) and MODELS.load(kind).is_recorded

    def shares(self, count: Callable[[Row], int]) -> str:
        """Write a count of `leaderboard` as a share of the items of each benchmark that has any."""
        shares = []
        for benchmark, tests in self._by_benchmark(self.tests).items():
            if total := sum(map(count, tests)):
                share = total / sum(row["n_items"] for row in tests)
                shares.append(f"{percent(share)} of {self.run.title(benchmark)}")
        return ", ".join(shares)

    def titles(self, tests: Iterable[Row]) -> str:
        """Name tests, with the parts of one benchmark together."""
        titles = []
        for benchmark, rows in self._by_benchmark(tests).items():
            parts = ", ".join(spaced(row["part"]) for row in rows if row["part"])
            titles.append(self.run.title(benchmark) + f" ({parts})" * bool(parts))
        return ", ".join(titles)

    @staticmethod
    def _by_benchmark(tests: Iterable[Row]) -> dict[str, list[Row]]:
        benchmarks = defaultdict(list)
        for row in tests:
            benchmarks[row["benchmark"]].append(row)
        return benchmarks

    def on_its_benchmarks(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if row["benchmark"] in self.benchmarks]

    def is_about(self, row: Row) -> bool:
        """Tell whether a row is of this model and decoding, or of no model at all."""
        return all(row.get(name, value) == value for name, value in self.who.items())
