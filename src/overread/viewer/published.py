"""A published run, as one reader may see it."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

from overread.store import Manifest, Store
from overread.store.query import connect
from overread.tables import Row


@dataclass(frozen=True)
class Published:
    store: Store
    manifest: Manifest
    sees_restricted: bool

    def has(self, table: str) -> bool:
        return table in self.manifest.tables

    def mart(self, name: str, **wanted: object) -> list[Row]:
        """Rows of a small table. A run that lacks it has none."""
        if not self.has(name):
            return []
        rows = self.store.read(name, self.manifest.tables[name]).to_pylist()
        return [row for row in rows if all(row[key] == value for key, value in wanted.items())]

    def rows(
        self,
        sql: str,
        parameters: Row | None = None,
        functions: dict[str, Callable[[str, str], list[str]]] | None = None,
    ) -> list[Row]:
        """For the tables that grow with the cohort. Only those that it names are fetched."""
        named = {name: keys for name, keys in self.manifest.tables.items() if name in sql}
        with connect(self.store, main=named) as connection:
            for name, function in (functions or {}).items():
                if name in sql:
                    connection.create_function(name, function)
            result = connection.sql(sql, params=parameters or None)
            return list(result.to_arrow_table().to_pylist())

    @cached_property
    def benchmarks(self) -> list[str]:
        # Open questions alone give no row of rates.
        names = {
            row["benchmark"] for mart in ("pooled_rates", "vqa_scores") for row in self.mart(mart)
        }
        return sorted(names, key=lambda name: (name != "steps", name))

    @cached_property
    def models(self) -> list[Row]:
        return sorted(self.mart("models"), key=lambda row: (row["is_control"], row["model"]))

    @cached_property
    def sources(self) -> list[Row]:
        return self.rows(
            "select source, bool_or(restricted) as restricted, count(*) as n_studies,"
            " count(distinct patient_id) as n_patients from studies group by all order by all"
        )

    @cached_property
    def withheld(self) -> list[str]:
        """The sources whose pixels and text this reader may not see."""
        if self.sees_restricted:
            return []
        return [row["source"] for row in self.sources if row["restricted"]]

    @property
    def shown(self) -> list[str]:
        return [row["source"] for row in self.sources if row["source"] not in self.withheld]

    def may_quote(self, source: str) -> bool:
        # A source of which no study was read has not said that it is public.
        return self.sees_restricted or source in self.shown

    @cached_property
    def severity_policy(self) -> list[Row]:
        """The run's own, or else the one that dbt seeds."""
        plan = self.store.get_json(f"runs/{self.manifest.run_id}/plan.json")
        seed = files("overread").joinpath("dbt/seeds/severity_policy.csv").read_text("utf-8")
        rows = plan.get("severity_policy") or csv.DictReader(seed.splitlines())
        return [{**row, "severity": int(row["severity"])} for row in rows]
