"""The checks of `overread doctor`."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from overread.core.errors import UsageError
from overread.core.questions import Identity
from overread.launcher import cluster_checks
from overread.pipeline.config import Config
from overread.pipeline.plan import cohort
from overread.pipeline.plan.pinning import pin_benchmarks, pin_model, pin_settings
from overread.sources import Source
from overread.store import open_store
from overread.store.cache import cache_folder

_MIN_FREE_GB = 5
# A name, and a function that says what it found or raises an error that names the cure.
Check = tuple[str, Callable[[], str]]


def doctor_checks(config: Config) -> Iterator[Check]:
    settings = config.settings
    yield "store", partial(_store, settings.store)
    yield "your wording and tables", partial(_own_files, config)
    for name, source in config.sources.items():
        yield f"source {name}", partial(_source, config, name, source)
    for name in config.models:
        yield f"model {name}", partial(_model, config, name)
    if config.judge:
        yield "judge", partial(_judge, config)
    yield "disk for temporary files", lambda: _disk(Path(tempfile.gettempdir()), "TMPDIR")
    if settings.store.startswith("s3://"):
        yield "disk for the cache", lambda: _disk(cache_folder(), "XDG_CACHE_HOME")
    else:
        yield "disk for the store", lambda: _disk(Path(settings.store), "'store'")
    if cluster := settings.kubernetes:
        yield "cluster rights", partial(cluster_checks.rights, cluster)
        judge = {"the judge": config.judge} if config.judge else {}
        pods = {name: (each.pod, each.gpus) for name, each in (config.models | judge).items()}
        if config.needs_regions:
            pods["the segmenter"] = settings.regions.pod, config.region_gpus
        for name, (pod, gpus) in pods.items():
            spec = cluster.pod(["--version"], pod, gpus)
            yield f"pod of {name}", partial(cluster_checks.admission, cluster, spec)


def _store(location: str) -> str:
    store = open_store(location, create=True)
    if (run_id := store.latest_run_id()) is not None:
        store.paths(key for keys in store.manifest(run_id).tables.values() for key in keys)
    state = f"run {run_id} is whole" if run_id else "no run is published yet"
    return f"{store.blobs.url()} takes conditional writes, and {state}"


def _own_files(config: Config) -> str:
    pinned = pin_settings(config, open_store(config.settings.store), config.benchmarks)
    return f"{len(pinned['wording'])} wording files"


def _source(config: Config, name: str, source: Source) -> str:
    source.check()
    listing = cohort.list_source(open_store(config.settings.store), name, source, config.remote)
    entries = cohort.narrow(listing, name, source, config.remote)
    return f"{len(entries):,} studies; {len(listing.rejects):,} files or rows are left out"


def _model(config: Config, name: str) -> str:
    return _shown(pin_model(config, name, open_store(config.settings.store)))


def _judge(config: Config) -> str:
    identity = pin_benchmarks(config, open_store(config.settings.store))["judge"]
    return _shown(identity) or "not used, since none of 'benchmarks' has a judge"


def _shown(identity: Identity) -> str:
    return ", ".join(f"{key} {value}" for key, value in identity.items() if value is not None)


def _disk(folder: Path, setting: str) -> str:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free_gb = shutil.disk_usage(existing).free / 1e9
    if free_gb < _MIN_FREE_GB:
        raise UsageError(
            f"{folder} has only {free_gb:.1f} GB free; free {_MIN_FREE_GB} GB, or move {setting}"
        )
    return f"{folder} has {free_gb:,.0f} GB free"
