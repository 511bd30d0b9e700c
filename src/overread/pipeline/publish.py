"""Write the run's manifest, and then move the pointer to it."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from overread import __version__
from overread.benchmarks.runs import open_run
from overread.core.schemas import make_table
from overread.pipeline.compare import regressions
from overread.pipeline.compare.newly_wrong import newly_wrong
from overread.pipeline.history import SUFFIX, appended, with_history
from overread.pipeline.run import Run
from overread.pipeline.shard_studies import shard_studies
from overread.pipeline.warnings import find_warnings
from overread.store import Manifest, Shards
from overread.store.versions import keep_evaluation, keep_trial


def publish(run: Run) -> Shards:
    tables = run.benchmark_shards() | run.output("validate") | run.graded() | run.output("dbt")
    del tables["graded"]  # `outcomes` has all of it
    # A DAG has no such task unless a decoder needs it.
    if run.config.needs_regions and run.is_done("propose", run.parts("propose")[0]):
        tables |= run.output("propose")
    tonight = open_run(run.store, Manifest(run.run_id, run.plan.parent, tables, run.data_docs))
    warnings = make_table("warnings", find_warnings(tonight, run.notices()))
    tables |= run.store.write_tables(warnings=warnings, shard_studies=shard_studies(tonight))
    if not run.plan.evaluation:
        rows = regressions(run, tonight.manifest)
        verdicts = {
            "regressions": make_table("regressions", rows),
            "newly_wrong": newly_wrong(tonight, rows),
        }
        tables |= with_history(run, run.store.write_tables(**verdicts))
    tables |= {name: appended(run, name, tables[name]) for name in tables if name.endswith(SUFFIX)}
    tables |= run.store.write_tables(runs=_runs(run))
    # A shard that was lost on the way must not be published.
    run.store.paths(key for keys in tables.values() for key in keys)
    manifest = Manifest(run.run_id, run.plan.parent, tables, run.data_docs)
    if run.plan.evaluation:
        keep_evaluation(run.store, run.plan.evaluation, manifest)
    elif run.plan.is_trial:
        keep_trial(run.store, manifest)
    else:
        run.store.publish(manifest)
    return {"runs": tables["runs"]}


def _runs(run: Run) -> pa.Table:
    """Every published run, the newest first."""
    models = run.store.read("models", run.graded()["models"])
    row = {
        "run_id": run.run_id,
        "started_at": datetime.fromisoformat(run.plan.started_at),
        "finished_at": datetime.now(UTC),
        "items_scored": pc.sum(models["items_scored"]).as_py(),
        "items_reused": pc.sum(models["items_reused"]).as_py(),
        "frozen": run.plan.frozen,
        "narrowed": run.plan.narrowed,
        "overread_version": __version__,
    }
    earlier = (run.store.read("runs", [key]).to_pylist() for key in appended(run, "runs", []))
    return make_table("runs", [row, *(row for rows in earlier for row in rows)])
