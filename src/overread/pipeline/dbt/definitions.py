"""The small tables that dbt reads beside a run's shards: policies, settings and constants."""

import csv
from collections.abc import Iterable, Sequence

from overread.benchmarks.runs import DBT_PROJECT
from overread.benchmarks.severity import default_policy
from overread.benchmarks.spec import BenchmarkSpec
from overread.config.decision import DecisionSettings
from overread.config.settings import Settings
from overread.core.tables import BENCHMARK_NAME, FLOAT, INT, TEXT, Row, Table, column
from overread.pipeline.student_t import T_QUANTILES, t_quantiles

SEVERITY_POLICY = Table(
    "severity_policy",
    "One row per error type and finding. A finding's own row wins over the row for `any`.",
    [
        column("error_type", TEXT, "A category."),
        column("finding", TEXT, "Or `any`."),
        column("severity", INT, "1 to 3."),
    ],
)
COVERAGE_REASONS = Table(
    "coverage_reasons",
    "One row per reason why a claim is not asked.",
    [column("reason", TEXT, "As in `claim_counts`."), column("explanation", TEXT, "In words.")],
)
ERROR_CATEGORIES = Table(
    "error_categories",
    "One row per benchmark and kind of error.",
    [BENCHMARK_NAME, column("category", TEXT, "As in `errors`.")],
)
CRITERIA = Table(
    "criteria",
    "One row per acceptance criterion of the config.",
    [
        column("number", INT, "Its place in the config, from 1."),
        column("criterion", TEXT, "In words."),
        column("bound", FLOAT, "Its `at_least` or `at_most`."),
        column("step", INT, "As in the config.", null=True),
        *(
            column(name, TEXT, "As in the config.", null=True)
            for name in ("measure", "benchmark", "finding", "part", "source", "attribute")
        ),
    ],
)
DECISION_SETTINGS = Table(
    "decision_settings",
    "One row per value under `[decision]`.",
    [
        column("name", TEXT, "Its key."),
        column("finding", TEXT, "Set if the value is one finding's prevalence.", null=True),
        column("value", FLOAT, "The value."),
    ],
)


def definitions(
    specs: Sequence[BenchmarkSpec], policy: Sequence[Row] = (), settings: Settings | None = None
) -> dict[Table, Iterable[Row]]:
    """Give each table its rows. Without a policy or settings, the defaults are used."""
    settings = settings or Settings()
    shared = csv.DictReader((DBT_PROJECT / "coverage_reasons.csv").read_text("utf-8").splitlines())
    reasons = [*(row for spec in specs for row in spec.csv("coverage_reasons.csv")), *shared]
    return {
        SEVERITY_POLICY: policy or default_policy(specs),
        COVERAGE_REASONS: {row["reason"]: row for row in reasons}.values(),
        ERROR_CATEGORIES: [
            {"benchmark": spec.name, "category": name} for spec in specs for name in spec.categories
        ],
        CRITERIA: [
            criterion.model_dump()
            | {"number": number, "criterion": criterion.title, "bound": criterion.bound}
            for number, criterion in enumerate(settings.criteria, start=1)
        ],
        DECISION_SETTINGS: _decision_settings(settings.decision),
        T_QUANTILES: t_quantiles(),
    }


def _decision_settings(decision: DecisionSettings) -> list[Row]:
    rows: list[Row] = [{"name": "min_patients", "value": decision.min_patients}]
    for name in ("error_rates", "prevalences", "differences"):
        rows += ({"name": name, "value": value} for value in getattr(decision, name))
    for finding, values in decision.finding_prevalences.items():
        rows += ({"name": "prevalences", "finding": finding, "value": value} for value in values)
    return rows
