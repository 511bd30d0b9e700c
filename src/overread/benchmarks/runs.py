"""Opening a stored run for reading."""

from functools import partial
from pathlib import Path

from overread.benchmarks.installed import items_sql, with_built_in, with_tables
from overread.benchmarks.restriction import restricted_now
from overread.benchmarks.spec import BenchmarkSpec
from overread.config.settings import Settings, load_settings
from overread.core.registry import BENCHMARKS
from overread.marts.published import PublishedRun
from overread.store import Manifest, Store, open_store
from overread.store.query import StoredRun
from overread.store.versions import LATEST, manifest_of

DBT_PROJECT = Path(__file__).parent.parent / "dbt"


def open_run(
    store: Store,
    run: str | Manifest = LATEST,
    *,
    sees_restricted: bool = False,
    settings: Settings | None = None,
) -> PublishedRun:
    """Open a run by its manifest, or by any name that `manifest_of` takes.

    Whoever shows its pictures or words must give today's `settings`, which may restrict more.
    """
    manifest = manifest_of(store, run) if isinstance(run, str) else run
    specs = specs_of(store, manifest)
    return PublishedRun(
        store,
        manifest,
        sees_restricted=sees_restricted,
        items=items_sql(with_tables(specs, manifest.tables)),
        labels={spec.name: spec.labels for spec in specs},
        restricted_now=partial(restricted_now, settings, store, manifest) if settings else tuple,
    )


def specs_of(store: Store, manifest: Manifest) -> list[BenchmarkSpec]:
    """Load the built-in benchmarks, and those of the run that are installed here."""
    counts = store.read("outcome_counts", manifest.tables["outcome_counts"], ["benchmark"])
    names = counts["benchmark"].unique().to_pylist()
    return with_built_in(set(names).intersection(BENCHMARKS.names()))


def benchmarks_in(run: StoredRun) -> list[BenchmarkSpec]:
    """List the benchmarks whose tables a run has, in the order in which they are shown."""
    return with_tables(specs_of(run.store, run.manifest), run.manifest.tables)


def spec_in(run: StoredRun, name: str) -> BenchmarkSpec | None:
    """Find a run's benchmark by name, or return None if it is not installed here."""
    return next((spec for spec in specs_of(run.store, run.manifest) if spec.name == name), None)


def open_project(
    config: str | Path, run: str = LATEST, *, sees_restricted: bool = False
) -> PublishedRun:
    """Open a run in the store of the config at this path."""
    settings = load_settings(Path(config))
    store = open_store(settings.store)
    return open_run(store, run, sees_restricted=sees_restricted, settings=settings)
