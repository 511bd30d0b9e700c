"""Build and test the marts with dbt, in a new database, and keep them as shards."""

from collections.abc import Sequence
from functools import partial

from overread.benchmarks.spec import BenchmarkSpec
from overread.core.errors import OverreadError
from overread.core.progress import ProgressBar, notice
from overread.pipeline.dbt.marts import DECODER_MARTS, build_marts, rebuild_marts
from overread.pipeline.dbt.project import BASELINE_COLUMNS, TableDescription
from overread.pipeline.finish import failures
from overread.pipeline.history import SUFFIX, with_history
from overread.pipeline.run import Run
from overread.store import Manifest, Shards
from overread.store.versions import PREVIOUS, frozen_versions

_RECIPES = "recipes.json"


def dbt(run: Run) -> Shards:
    bar = ProgressBar(run.run_id, "dbt", 1)
    if "responses" not in (graded := run.graded()):
        raise OverreadError(failures(run.store.read("models", graded["models"]).to_pylist()))
    compares = any(len(run.config.models[name].decodings) > 1 for name in run.plan.models)
    inputs, specs = run.benchmark_shards() | graded, run.table_owners
    shards = build_marts(
        run.store,
        inputs,
        specs,
        run.plan.severity_policy,
        [] if compares else [DECODER_MARTS],
        _baselines(run, specs),
        partial(_keep_recipes, run),
        run.config.settings,
    )
    bar.advance()
    return with_history(run, shards)


def brought_up_to_date(run: Run, earlier: Shards) -> Shards:
    """The marts of the run before, whose inputs were the same. Only its baselines were not."""
    stored = run.store.get_json(f"runs/{run.plan.parent}/{_RECIPES}")
    wanted = [TableDescription(**each) for each in stored["marts"]]
    _keep_recipes(run, wanted)
    kept = {name: keys for name, keys in earlier.items() if not name.endswith(SUFFIX)}
    inputs, specs = run.benchmark_shards() | run.graded(), run.table_owners
    given = (inputs, specs, run.plan.severity_policy, _baselines(run, specs))
    return with_history(run, kept | rebuild_marts(run.store, *given, kept, wanted))


def _keep_recipes(run: Run, marts: list[TableDescription]) -> None:
    kept = [mart._asdict() for mart in marts if mart.recipe]
    run.store.put_json(run.key(_RECIPES), {"marts": kept})


def _baselines(run: Run, specs: Sequence[BenchmarkSpec]) -> dict[str, Manifest]:
    """The run before this one, and each frozen version's."""
    run_ids = {name: each.run_id for name, each in frozen_versions(run.store).items()}
    if run.plan.parent:
        run_ids[PREVIOUS] = run.plan.parent
    whole = {}
    for name, run_id in run_ids.items():
        manifest = run.store.manifest(run_id)
        keys = [key for table in BASELINE_COLUMNS for key in manifest.tables.get(table, ())]
        if run.store.whole(keys) == keys:
            whole[name] = manifest
        else:
            notice(run.run_id, f"a shard of run {run_id} is damaged, so no trend starts from it")
    return whole
