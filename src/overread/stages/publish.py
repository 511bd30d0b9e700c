"""Write the run's manifest, and then move the pointer to it."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from overread import __version__
from overread.stages.run import DATA_DOCS, Run
from overread.store import Manifest, Shards
from overread.tables import make_table


def publish(run: Run) -> Shards:
    tables = run.benchmark_shards()
    for stage in ("validate", "score", "grade", "dbt"):
        tables |= run.output(stage)
    tables |= run.store.write_tables(runs=_runs(run))
    for keys in tables.values():
        for key in keys:
            run.store.path(key)  # a shard that was lost on the way must not be published
    run.store.publish(Manifest(run.run_id, run.plan.parent, tables, run.key(DATA_DOCS)))
    return {"runs": tables["runs"]}


def _runs(run: Run) -> pa.Table:
    """Every published run, the newest first."""
    models = run.read("score", "models")
    row = {
        "run_id": run.run_id,
        "started_at": datetime.fromisoformat(run.plan.started_at),
        "finished_at": datetime.now(UTC),
        "items_scored": pc.sum(models["items_scored"]).as_py(),
        "items_reused": pc.sum(models["items_reused"]).as_py(),
        "overread_version": __version__,
    }
    earlier = run.store.manifest(run.plan.parent).tables["runs"] if run.plan.parent else []
    return make_table("runs", [row, *run.store.read("runs", earlier).to_pylist()])
