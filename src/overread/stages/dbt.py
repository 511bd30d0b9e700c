"""Build and test the marts with dbt, in a new database, and keep them as shards."""

import csv
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

from overread.errors import OverreadError, one_line
from overread.parallel import worker_count
from overread.progress import Bar
from overread.stages.baselines import create_baseline_views
from overread.stages.history import with_history
from overread.stages.judge import judged
from overread.stages.outcome import failures
from overread.stages.run import Run
from overread.store import Shards, Store
from overread.store.query import create_views
from overread.tables import Row

PROJECT = Path(__file__).parent.parent / "dbt"
# The names of the project's folders that only some runs need.
REPORTS, VQA, TRACES, MITIGATION = "reports", "vqa", "traces", "mitigation"

log = logging.getLogger(__name__)


def dbt(run: Run) -> Shards:
    bar = Bar(run.run_id, "dbt", 1)
    inputs = {**run.benchmark_shards(), **run.output("grade")}
    if "grades" not in inputs:
        raise OverreadError(failures(run.read("grade", "models").to_pylist()))
    marts = build_marts(run, inputs | judged(run))
    shards = run.store.write_tables(**with_history(run.run_id, marts))
    bar.advance()
    return shards


def build_marts(run: Run, inputs: Shards) -> dict[str, pa.Table]:
    compares = any(len(run.config.models[name].decodings) > 1 for name in run.plan.models)
    folders = {"": True, REPORTS: run.has_reports, VQA: run.has_vqa, MITIGATION: compares}
    folders[TRACES] = run.has_traces
    names = [name for folder, is_used in folders.items() if is_used for name in mart_names(folder)]
    baselines = partial(create_baseline_views, run=run)
    return marts_of(run.store, inputs, names, run.plan.severity_policy, baselines)


def mart_names(folder: str = "") -> list[str]:
    return [path.stem for path in sorted((PROJECT / "models/marts" / folder).glob("*.sql"))]


def marts_of(
    store: Store,
    inputs: Shards,
    names: Sequence[str],
    policy: Sequence[Row],
    add_views: Callable[[duckdb.DuckDBPyConnection], None] | None = None,
) -> dict[str, pa.Table]:
    """Build and test some marts, and whatever they rest on."""
    with tempfile.TemporaryDirectory(prefix="overread-dbt-") as name:
        folder = Path(name)
        with duckdb.connect(folder / "marts.duckdb") as connection:
            create_views(connection, store, inputs, schema="store")
            if add_views:
                add_views(connection)
        # Unit tests check the SQL and not the night's data, so they run with the project's tests.
        options = ["--exclude-resource-type", "unit_test"]
        if not set(mart_names()) <= set(names):
            options += ["--select", *(f"+{mart}" for mart in names)]
        run_dbt(
            folder,
            "build",
            *options,
            policy=policy,
            reports="readings" in inputs,
            vqa="vqa_grades" in inputs,
            traces="trace_grades" in inputs,
            mitigation=MITIGATION in names,
        )
        with duckdb.connect(folder / "marts.duckdb", read_only=True) as connection:
            return {
                mart: connection.sql(f"from {mart} order by all").to_arrow_table() for mart in names
            }


def run_dbt(
    folder: Path,
    *arguments: str,
    policy: Sequence[Row] = (),
    source: Path = PROJECT,
    reports: bool = False,
    vqa: bool = False,
    traces: bool = False,
    mitigation: bool = False,
) -> None:
    """Run dbt on `folder/marts.duckdb`. It writes beside its project, so it gets a copy."""
    # dbt parses even what it does not build, so what is not wanted is not copied.
    used = {REPORTS: reports, VQA: vqa, TRACES: traces, MITIGATION: mitigation}
    unwanted = shutil.ignore_patterns(*(name for name in used if not used[name]))
    project = shutil.copytree(
        source, folder / "project", ignore=unwanted, copy_function=shutil.copyfile
    )
    if policy:
        with (project / "seeds/severity_policy.csv").open("w", newline="") as file:
            csv.writer(file).writerows([policy[0].keys(), *(row.values() for row in policy)])
    environment = {
        # A team's own DBT_ variables are meant for its own project.
        **{name: value for name, value in os.environ.items() if not name.startswith("DBT_")},
        "OVERREAD_MARTS": str(folder / "marts.duckdb"),
        "OVERREAD_THREADS": str(worker_count()),
        "DO_NOT_TRACK": "1",
    }
    command = [
        sys.executable,
        "-c",
        "from dbt.cli.main import cli; cli()",
        "--no-use-colors",
        *arguments,
        *("--vars", json.dumps(used)),
    ]
    done = subprocess.run(
        command,
        cwd=project,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    log.info("dbt %s\n%s", " ".join(arguments), done.stdout)
    if done.returncode:
        raise OverreadError(
            f"dbt failed, so nothing was published: {_failures(project, done.stdout)}"
        )


def _failures(project: Path, output: str) -> str:
    path = project / "target/run_results.json"
    results = json.loads(path.read_bytes())["results"] if path.exists() else []
    failed = [
        f"{result['unique_id'].split('.')[2]} ({one_line(Exception(result['message']))})"
        for result in results
        if result["status"] in ("error", "fail")
    ]
    return ", ".join(failed) or one_line(Exception(output[-300:]))
