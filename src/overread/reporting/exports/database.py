"""A run's tables as one DuckDB file, with their descriptions as comments."""

from collections.abc import Collection
from pathlib import Path

import duckdb

from overread.benchmarks.display.published import PublishedRun
from overread.benchmarks.runs import benchmarks_in
from overread.pipeline.dbt.project import TableDescription
from overread.reporting.exports.descriptions import descriptions
from overread.store.query import literal

# Clients as old as this can open the file.
_STORAGE = "v1.0.0"
# A table of counts with one of these quotes its source.
_QUOTING = {"text", "word", "term", "path"}


def write_database(run: PublishedRun, path: Path, restricted: bool) -> list[str]:
    """Returns the sources whose studies, items and words are left out."""
    marts, others = descriptions(benchmarks_in(run))
    known = marts | others
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        run.create_views(connection)
        withheld = [] if restricted else _withhold(connection, run)
        connection.execute(f"attach {literal(str(path))} as written (storage_version '{_STORAGE}')")
        for name in (*run.manifest.tables, *run.derived):
            columns = connection.table(name).columns
            rows = _shareable(name, columns) if withheld else f"from {name}"
            connection.execute(f"create table written.{name} as {rows}")
            if name in known:
                _comment(connection, known[name], columns)
    return withheld


def _withhold(connection: duckdb.DuckDBPyConnection, run: PublishedRun) -> list[str]:
    shown = ", ".join(literal(row["source"]) for row in run.sources if not row["restricted"])
    connection.execute(
        f"create view open_studies as from studies where source in ({shown or 'null'});"
        f"create view open_items as from ({run.items})"
        " semi join open_studies using (study_id)"
    )
    # A source of which no study was read has not said that it is public.
    found = connection.sql(
        "(select source from studies union select source from rejects)"
        " except select source from open_studies order by 1"
    )
    return [name for (name,) in found.fetchall()]


def _shareable(table: str, columns: Collection[str]) -> str:
    if table == "models":
        # A back end's error can quote what it was sent.
        return "select * replace (null::varchar as error) from models"
    if table == "subgroup_rates":
        # A small subgroup's name can be one patient's own.
        return "from subgroup_rates where not is_small"
    kept = {
        "study_id": "study_id in (select study_id from open_studies)",
        "patient_id": "patient_id in (select patient_id from open_studies)",
        "item_id": "split_part(item_id, ':', 1) in (select item_id from open_items)",
        "view_id": "view_id in (select view_id from views semi join open_studies using (study_id))",
        **dict.fromkeys(_QUOTING, "source in (select source from open_studies)"),
        # A reviewer's comment on an answer does not say which source it is about.
        "answer_id": "false",
    }
    return f"from {table} where {next((kept[name] for name in kept if name in columns), 'true')}"


def _comment(
    connection: duckdb.DuckDBPyConnection, table: TableDescription, columns: Collection[str]
) -> None:
    name = f"written.main.{table.name}"
    statements = [f"comment on table {name} is {literal(table.grain)}"] + [
        f'comment on column {name}."{column}" is {literal(meaning)}'
        for column, meaning in table.columns.items()
        if column in columns
    ]
    connection.execute(f"begin; {'; '.join(statements)}; commit")
