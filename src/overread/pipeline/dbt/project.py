"""Putting the dbt project together from the benchmarks' folders, and running dbt on it."""

import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self

from overread.benchmarks.runs import DBT_PROJECT
from overread.benchmarks.spec import BenchmarkSpec
from overread.core.errors import OverreadError, one_line
from overread.core.hashing import bytes_digest, digest
from overread.core.parallel import worker_count
from overread.core.schemas import CORE_TABLES
from overread.core.tables import BENCHMARK_NAME, INT, TEXT, Row, Table, column
from overread.pipeline.dbt.decision import CRITERIA, DECISION_SETTINGS
from overread.store.blobs import atomic_write
from overread.store.cache import cache_folder

BASELINE_COLUMNS = {
    "statements": "item_id, benchmark, source, step, claim, condition",
    "grades": "item_id, model, decoding, outcome",
    "models": "model, identity",
}
DATABASE = "marts.duckdb"
SEVERITY_POLICY = Table(
    "severity_policy",
    "One row an error type and finding. A finding's own row wins over the row for `any`.",
    [
        column("error_type", TEXT, "A category."),
        column("finding", TEXT, "Or `any`."),
        column("severity", INT, "1 to 3."),
    ],
)
COVERAGE_REASONS = Table(
    "coverage_reasons",
    "One row a reason why a claim is not asked.",
    [column("reason", TEXT, "As in `claim_counts`."), column("explanation", TEXT, "In words.")],
)
ERROR_CATEGORIES = Table(
    "error_categories",
    "One row a benchmark and kind of error.",
    [BENCHMARK_NAME, column("category", TEXT, "As in `errors`.")],
)
_PARSED = "target/partial_parse.msgpack"

log = logging.getLogger(__name__)


class TableDescription(NamedTuple):
    name: str
    # What one row is.
    grain: str
    columns: dict[str, str]
    # The folder that a mart lies in: a benchmark's name, `mitigation`, `decision`, or none.
    group: str = ""
    order: str = "all"
    # For a mart that reads an earlier run: the name and compiled SQL of each model that it needs.
    recipe: Sequence[Sequence[str]] = ()

    @classmethod
    def of(cls, table: Table, group: str = "") -> Self:
        return cls(
            table.name,
            table.grain,
            {each.name: each.metadata[b"doc"].decode() for each in table.schema},
            group,
        )


def run_dbt(
    folder: Path, specs: Sequence[BenchmarkSpec], *arguments: str
) -> list[TableDescription]:
    """Run dbt on `folder/marts.duckdb`. Returns the marts that it built, or else parsed."""
    project = folder / "project"
    files = _files(specs, described=arguments[0] == "docs")
    for name, data in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(data)
    # Parsing takes longer than most builds, so its result is kept for as long as the files last.
    contents = {name: bytes_digest(data) for name, data in files.items()}
    parsed = cache_folder() / digest(
        contents, version("dbt-core"), version("dbt-duckdb"), worker_count()
    )
    (project / _PARSED).parent.mkdir()
    with suppress(OSError):
        shutil.copyfile(parsed, project / _PARSED)
    environment = {
        # A team's own DBT_ variables are meant for its own project.
        **{name: value for name, value in os.environ.items() if not name.startswith("DBT_")},
        "OVERREAD_THREADS": str(worker_count()),
        "DO_NOT_TRACK": "1",
    }
    command = [sys.executable, "-P", str(Path(__file__).with_name("invoke.py")), *arguments]
    done = subprocess.run(
        command,
        cwd=project,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    path = project / "result.json"
    result = json.loads(path.read_bytes()) if path.exists() else {"failures": {}}
    if done.returncode:
        failed = ", ".join(
            f"{name} ({one_line(Exception(why))})" for name, why in result["failures"].items()
        )
        # A database's error can quote a value, so dbt's output is logged only if all went well.
        outcome = "dbt failed, so nothing was published"
        raise OverreadError(
            f"{outcome}: {failed or one_line(Exception(done.stdout[-300:]))}",
            public=f"{outcome}: {', '.join(result['failures']) or 'it did not start'}",
        )
    log.info("dbt %s\n%s", " ".join(arguments), done.stdout)
    with suppress(OSError), atomic_write(parsed) as file:
        file.write((project / _PARSED).read_bytes())
    return [TableDescription(**mart) for mart in result["marts"]]


def _files(specs: Sequence[BenchmarkSpec], *, described: bool) -> dict[str, bytes]:
    """dbt writes beside its project, so it gets a copy."""
    files = {}
    for name, root in (("", DBT_PROJECT), *((spec.name, spec.folder / "dbt") for spec in specs)):
        for path in sorted(root.rglob("*")):
            if path.suffix in (".sql", ".yml", ".md", ".csv"):
                files[_place(name, path.relative_to(root))] = path.read_bytes()
    tables = [*CORE_TABLES.values(), SEVERITY_POLICY, COVERAGE_REASONS, ERROR_CATEGORIES]
    tables += (CRITERIA, DECISION_SETTINGS)
    tables += (table for spec in specs for table in spec.tables)
    sources: list[Row] = [
        {
            "name": each.name,
            "description": each.grain,
            "columns": [
                {"name": k, "description": v} for k, v in each.columns.items() if described
            ],
        }
        for each in map(TableDescription.of, tables)
    ]
    sources += (
        {"name": name}
        for name in (
            "items",
            *(f"earlier_{table}" for table in BASELINE_COLUMNS),
        )
    )
    store = {
        "name": "store",
        "description": "Views of the run's Parquet shards.",
        "tables": sources,
    }
    return files | {"models/staging/sources.yml": json.dumps({"sources": [store]}).encode()}


def _place(benchmark: str, path: Path) -> str:
    """A benchmark's model is a mart, unless it lies under `staging` or `intermediate`."""
    top, *rest = path.parts
    if not benchmark:
        return path.as_posix()
    if top == "models":
        top = (
            f"models/{rest.pop(0) if rest[0] in ('staging', 'intermediate', 'marts') else 'marts'}"
        )
    return "/".join([top, benchmark, *rest])
