"""Write the run's manifest, and then move the pointer to it."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from overread import __version__
from overread.stages.history import SUFFIX, appended, with_history
from overread.stages.judge import judged
from overread.stages.regression import regressions
from overread.stages.run import Run
from overread.store import Manifest, Shards
from overread.store.versions import keep_evaluation
from overread.tables import make_table


def publish(run: Run) -> Shards:
    tables = run.benchmark_shards()
    for stage in ("validate", "grade", "dbt"):
        tables |= run.output(stage)
    # A DAG has no such task unless a decoder needs it.
    if run.config.needs_regions and run.is_done("propose", run.parts("propose")[0]):
        tables |= run.output("propose")
    tables |= judged(run)
    if not run.plan.evaluation:
        tonight = Manifest(run.run_id, run.plan.parent, tables, run.data_docs)
        verdicts = {"regressions": make_table("regressions", regressions(run, tonight))}
        tables |= run.store.write_tables(**with_history(run.run_id, verdicts))
    tables |= {name: appended(run, name, tables[name]) for name in tables if name.endswith(SUFFIX)}
    tables |= run.store.write_tables(runs=_runs(run))
    # A shard that was lost on the way must not be published.
    run.store.paths(key for keys in tables.values() for key in keys)
    manifest = Manifest(run.run_id, run.plan.parent, tables, run.data_docs)
    if run.plan.evaluation:
        keep_evaluation(run.store, run.plan.evaluation, manifest)
    else:
        run.store.publish(manifest)
    return {"runs": tables["runs"]}


def _runs(run: Run) -> pa.Table:
    """Every published run, the newest first."""
    models = run.read("grade", "models")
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
