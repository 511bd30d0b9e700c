"""Print docs/tables.md, from the Arrow schemas and the dbt project's own descriptions."""

from overread.pipeline.dbt.project import TableDescription
from overread.pipeline.history import KEPT_IN_HISTORY, SUFFIX
from overread.reporting.exports.descriptions import descriptions, shared_columns

GROUPS = {
    "": "Every run",
    "vqa": "With `vqa`",
    "mitigation": "With several decodings",
    "reports": "With `reports`",
    "traces": "With `traces`",
}
# Those whose columns are another's, bar a few.
LIKE = {
    **dict.fromkeys(("pooled_rates", "leaderboard"), "hallucination_rates"),
    **dict.fromkeys(("mitigation_by_part", "mitigation_by_area"), "mitigation"),
}
INTRODUCTION = f"""\
# Tables

What [SQL](sql.md) sees of the published run. Rates are fractions. `scripts/describe_tables.py`
writes this page. `overread catalog` gives the same with each mart's SQL and lineage.

These are also kept from every published run, with a `run_id`, under their name and `{SUFFIX}`:
{", ".join(f"`{name}`" for name in KEPT_IN_HISTORY)}.

The marts share the columns below. A rate or difference NAME that has an interval has `NAME_ci_low`
and `NAME_ci_high` beside it, unless its section lists other names for them.
"""


def listing(columns: dict[str, str]) -> str:
    rows = "".join(f"| `{column}` | {meaning} |\n" for column, meaning in columns.items())
    return f"\n| Column | Meaning |\n| --- | --- |\n{rows}" if rows else ""


def section(table: TableDescription, known: dict[str, TableDescription]) -> str:
    shared, other = shared_columns(), known[LIKE[table.name]].columns if table.name in LIKE else {}
    keys = [name for name in table.columns if table.columns[name] == shared.get(name)]
    keys = [name for name in keys if table.is_mart and not name.startswith("ci_")]
    own = {
        name: meaning
        for name, meaning in table.columns.items()
        if name not in (*keys, *other) and name.rpartition("_ci_")[0] not in table.columns
    }
    named = f" It has {', '.join(f'`{name}`' for name in keys)}." if keys else ""
    return f"\n### {table.name}\n\n{table.grain}{named}\n{listing(own)}"


def page() -> str:
    known = descriptions()
    text = INTRODUCTION + listing({k: v for k, v in shared_columns().items() if "ci_" not in k})
    for group, title in GROUPS.items():
        own = (each for each in known.values() if each.group == group)
        text += f"\n## {title}\n"
        text += "".join(section(each, known) for each in own if not each.name.endswith(SUFFIX))
    return text


if __name__ == "__main__":
    print(page(), end="")
