"""Print docs/tables.md, from the Arrow schemas and the dbt project's own descriptions."""

from typing import Any

import yaml

from overread.stages.dbt import KEPT_IN_HISTORY, PROJECT
from overread.tables import SCHEMAS

GRAINS = {
    "studies": "One row a study that was read.",
    "facts": "One row a thing that is known of a study. Statements rest on these alone.",
    "lesions": "One row a lesion of a PET/CT study.",
    "rejects": "One row a file, study or table row that was not used.",
    "views": "One row a picture that a statement is about.",
    "statements": "One row a statement, view and condition.",
    "chains": "One row a step of a chain.",
    "claim_counts": "One row a source, claim and reason. `coverage` is made from it.",
    "splits": "One row a patient of this run and split, for sources that have splits.",
    "reviews": "One row a reviewer and pair: their last verdict before this run began.",
    "text_only": "One row a source and step. At or below 0.5, the words give nothing away.",
    "checks": "One row an expectation of the gate.",
    "models": "One row a model of the run, failed or not.",
    "responses": "One row an item, model and decoding.",
    "grades": "One row a response.",
    "runs": "One row a published run, this one and the earlier ones.",
}


def section(name: str, grain: str, columns: list[tuple[str, str]]) -> str:
    rows = "".join(f"| `{column}` | {meaning} |\n" for column, meaning in columns)
    table = f"\n| Column | Meaning |\n| --- | --- |\n{rows}" if rows else ""
    return f"\n## {name}\n\n{grain.strip()}\n{table}"


def marts() -> list[dict[str, Any]]:
    names = ("rates", "answers", "chains", "effects", "benchmark")
    paths = (PROJECT / f"models/marts/{name}.yml" for name in names)
    return [mart for path in paths for mart in yaml.safe_load(path.read_text())["models"]]


def page() -> str:
    text = (
        "# Tables\n\nWhat `overread sql` sees of the published run. Rates are fractions.\n"
        "`scripts/describe_tables.py` writes this page.\n\n"
        "The columns that name a row, such as `model` and `step`, are described once, under\n"
        "`hallucination_rates`. In the marts that follow `duplicate_images`, each rate or\n"
        "difference NAME that has an interval has `NAME_ci_low` and `NAME_ci_high` beside it.\n"
    )
    for mart in marts():
        columns = [(column["name"], column["description"]) for column in mart.get("columns", [])]
        text += section(mart["name"], mart["description"], columns)
    for name in KEPT_IN_HISTORY:
        grain = f"The rows of `{name}` from every published run, each with its `run_id`."
        text += section(f"{name}_history", grain, [])
    for name, grain in GRAINS.items():
        columns = [(field.name, field.metadata[b"doc"].decode()) for field in SCHEMAS[name]]
        text += section(name, grain, columns)
    return text


if __name__ == "__main__":
    print(page(), end="")
