"""The config's criteria and `[decision]`, as tables for dbt."""

from overread.config.settings import Settings
from overread.core.tables import FLOAT, INT, TEXT, Row, Table, column

CRITERIA = Table(
    "criteria",
    "One row an acceptance criterion of the config.",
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
    "One row a value under `[decision]`.",
    [
        column("name", TEXT, "Its key."),
        column("finding", TEXT, "Of a prevalence that is one finding's own.", null=True),
        column("value", FLOAT, "The value."),
    ],
)


def decision_tables(settings: Settings | None) -> dict[Table, list[Row]]:
    settings = settings or Settings()
    own = settings.decision
    values: list[Row] = [{"name": "min_patients", "value": own.min_patients}]
    for name in ("error_rates", "prevalences", "differences"):
        values += ({"name": name, "value": value} for value in getattr(own, name))
    for finding, given in own.finding_prevalences.items():
        values += ({"name": "prevalences", "finding": finding, "value": each} for each in given)
    criteria = [
        each.model_dump() | {"number": number, "criterion": each.title, "bound": each.bound}
        for number, each in enumerate(settings.criteria, start=1)
    ]
    return {CRITERIA: criteria, DECISION_SETTINGS: values}
