"""Print docs/tables.md, from the Arrow schemas and the dbt project's own descriptions."""

import yaml

from overread.stages.dbt import PROJECT
from overread.tables import SCHEMAS

GRAINS = {
    "studies": "One row a study that was read.",
    "facts": "One row a thing that is known of a study. Statements rest on these alone.",
    "lesions": "One row a lesion of a PET/CT study.",
    "rejects": "One row a file, study or table row that was not used.",
    "views": "One row a picture that a statement is about.",
    "statements": "One row a statement, view and condition.",
    "coverage": "One row a source and claim: what could be asked, and what was.",
    "checks": "One row an expectation of the gate.",
    "models": "One row a model of the run.",
    "responses": "One row an item, model and decoding.",
    "grades": "One row a response.",
    "runs": "One row a published run, this one and the earlier ones.",
}


def section(name: str, grain: str, columns: list[tuple[str, str]]) -> str:
    rows = "".join(f"| `{column}` | {meaning} |\n" for column, meaning in columns)
    table = f"\n| Column | Meaning |\n| --- | --- |\n{rows}" if rows else ""
    return f"\n## {name}\n\n{grain.strip()}\n{table}"


def page() -> str:
    text = (
        "# Tables\n\nWhat `overread sql` sees of the published run. Rates are fractions.\n"
        "`scripts/describe_tables.py` writes this page.\n"
    )
    for mart in yaml.safe_load((PROJECT / "models/marts/marts.yml").read_text())["models"]:
        columns = [(column["name"], column["description"]) for column in mart.get("columns", [])]
        text += section(mart["name"], mart["description"], columns)
    for name, grain in GRAINS.items():
        columns = [(field.name, field.metadata[b"doc"].decode()) for field in SCHEMAS[name]]
        text += section(name, grain, columns)
    return text


if __name__ == "__main__":
    print(page(), end="")
