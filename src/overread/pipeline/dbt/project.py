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
from overread.core.tables import Row, Table
from overread.pipeline.dbt.definitions import definitions
from overread.store.blobs import atomic_write
from overread.store.cache import cache_folder

DATABASE = "marts.duckdb"
_PARSED = "target/partial_parse.msgpack"

log = logging.getLogger(__name__)


class TableDescription(NamedTuple):
    name: str
    # What one row is.
    grain: str
    columns: dict[str, str]
    # The folder that a mart lies in: a benchmark's name, `mitigation`, `decision`, or none.
    group: str = ""
    # The ORDER BY of its stored rows.
    order: str = "all"

    @classmethod
    def of(cls, table: Table, group: str = "") -> Self:
        return cls(
            table.name,
            table.grain,
            {field.name: field.metadata[b"doc"].decode() for field in table.schema},
            group,
        )


def run_dbt(
    folder: Path, specs: Sequence[BenchmarkSpec], *arguments: str
) -> list[TableDescription]:
    """Run dbt on `folder/marts.duckdb`. Returns the marts that it built or parsed."""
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
    # Airflow's log panel folds what lies between these marks.
    for text in (f"::group::The output of dbt {arguments[0]}", done.stdout, "::endgroup::"):
        log.info("%s", text)
    with suppress(OSError), atomic_write(parsed) as file:
        file.write((project / _PARSED).read_bytes())
    return [TableDescription(**mart) for mart in result["marts"]]


def _files(specs: Sequence[BenchmarkSpec], *, described: bool) -> dict[str, bytes]:
    """Collect the project's files by path. dbt writes beside its project, so it gets a copy."""
    files = {}
    for name, root in (("", DBT_PROJECT), *((spec.name, spec.folder / "dbt") for spec in specs)):
        for path in sorted(root.rglob("*")):
            if path.suffix in (".sql", ".yml", ".md", ".csv"):
                files[_place(name, path.relative_to(root))] = path.read_bytes()
    tables = [*CORE_TABLES.values(), *definitions(specs)]
    tables += (table for spec in specs for table in spec.tables)
    sources: list[Row] = [
        {
            "name": table.name,
            "description": table.grain,
            "columns": [
                {"name": name, "description": meaning}
                for name, meaning in table.columns.items()
                if described
            ],
        }
        for table in map(TableDescription.of, tables)
    ]
    sources.append({"name": "items"})
    store = {
        "name": "store",
        "description": "Views of the run's Parquet shards.",
        "tables": sources,
    }
    return files | {"models/staging/sources.yml": json.dumps({"sources": [store]}).encode()}


def _place(benchmark: str, path: Path) -> str:
    """Give a file's path in the project. A benchmark's models are marts by default."""
    top, *rest = path.parts
    if not benchmark:
        return path.as_posix()
    if top == "models":
        top = (
            f"models/{rest.pop(0) if rest[0] in ('staging', 'intermediate', 'marts') else 'marts'}"
        )
    return "/".join([top, benchmark, *rest])
