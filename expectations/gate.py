"""Run the suites, and write their Data Docs."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import great_expectations as gx
import pyarrow as pa
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations import Expectation

from overread.core.progress import say
from overread.core.schemas import make_table
from overread.core.tables import Row, Table
from overread.expectations.checks import Suite, Tables
from overread.expectations.data_docs import make_self_contained
from overread.expectations.suites import (
    declared_expectations,
    describe,
    schema_suite,
    with_references,
)

# Counts only: a sample of failing rows could carry restricted data into the Data Docs.
_RESULT_FORMAT = {"result_format": "BASIC", "partial_unexpected_count": 0}


def run_gate(
    tables: Tables, suites: Mapping[Table, Suite], run_id: str, docs_folder: Path
) -> Tables:
    """Return `checks`, with a row for each expectation, and the tables that the gate measured."""
    context = _context(docs_folder)
    measured = {table.name: table.of() for table in suites if table.stage == "validate"}
    tables = {**tables, **measured}
    checks = _validate(context, run_id, "schema", describe(tables), schema_suite(suites))
    # The other suites take the columns for granted.
    for table, suite in suites.items() if all(check["success"] for check in checks) else ():
        rows = suite.evidence(with_references(table, tables))
        if table.name in measured:
            measured[table.name] = rows
        checks += _validate(
            context,
            run_id,
            table.name,
            rows,
            [
                *declared_expectations(table),
                *(expectation.copy() for expectation in suite.expectations),
            ],
        )
    context.build_data_docs()
    make_self_contained(docs_folder, run_id, checks)
    return {"checks": make_table("checks", checks), **measured}


def _context(docs_folder: Path) -> Any:
    context: Any = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    for site in list(context.list_data_docs_sites()):
        context.delete_data_docs_site(site)
    context.add_data_docs_site(
        "gate",
        {
            "class_name": "SiteBuilder",
            "show_how_to_buttons": False,
            "store_backend": {
                "class_name": "TupleFilesystemStoreBackend",
                "base_directory": str(docs_folder),
            },
            "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
        },
    )
    return context


def _validate(
    context: Any, run_id: str, name: str, table: pa.Table, expectations: Sequence[Expectation]
) -> list[Row]:
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    definition = gx.ValidationDefinition(
        name=name,
        data=asset.add_batch_definition_whole_dataframe(name),
        suite=context.suites.add(gx.ExpectationSuite(name, expectations)),
    )
    outcome = context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": table.to_pandas()},
        result_format=_RESULT_FORMAT,
        # It would parse a bare id as a time, and fail on a suffix that is no time zone.
        run_id=gx.RunIdentifier(run_name=f"run_{run_id}", run_time=datetime.now(UTC)),
    )
    checks = []
    for result in outcome.results:
        expectation = result.expectation_config.type
        column = result.expectation_config.kwargs.get("column")
        subject = f"{name}.{column}" if column else name
        if not result.success:
            say(f"Failed on {subject}: {expectation}{_extent(result)}.", logging.ERROR)
        checks.append(
            {"expectation": expectation, "subject": subject, "success": bool(result.success)}
        )
    return sorted(checks, key=lambda check: (check["subject"], check["expectation"]))


def _extent(result: Any) -> str:
    """Say how many rows failed a check, or why it could not be made."""
    if number := result.result.get("unexpected_count"):
        return f", in {number:,} of {result.result['element_count']:,} rows"
    # An error is given either once or for each of the check's metrics.
    for error in (result.exception_info, *result.exception_info.values()):
        if hasattr(error, "get") and error.get("raised_exception"):
            return f", which could not be checked: {error['exception_message']}"
    return ""
