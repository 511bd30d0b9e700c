"""overread doctor"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from overread.cli import cluster_checks
from overread.config import Config, load_config
from overread.errors import OverreadError, UsageError
from overread.models import Identity
from overread.sources import Source
from overread.stages import cohort
from overread.stages.pinning import own_files, pin_judging, pin_model
from overread.store import open_store
from overread.store.cache import cache_folder
from overread.text import printable

_MIN_FREE_GB = 5
# A name, and a function that says what it found or raises an error that names the cure.
Check = tuple[str, Callable[[], str]]


def doctor(config: Path) -> None:
    failed = 0
    for name, check in _checks(load_config(config)):
        try:
            line = f"ok      {name}: {check()}"
        except (OverreadError, OSError) as error:
            line, failed = f"FAILED  {name}: {error}", failed + 1
        print(printable(line), flush=True)
    if failed:
        raise OverreadError(f"{failed} of the checks failed")


def _checks(config: Config) -> Iterator[Check]:
    settings = config.settings
    yield "store", partial(_store, settings.store)
    yield "your wording and tables", lambda: f"{len(own_files(config)['wording'])} wording files"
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


def _source(config: Config, name: str, source: Source) -> str:
    source.check()
    listing = cohort.list_source(open_store(config.settings.store), name, source, config.remote)
    entries = cohort.narrow(listing, name, source, config.remote)
    return f"{len(entries):,} studies; {len(listing.rejects):,} files or rows are left out"


def _model(config: Config, name: str) -> str:
    return _shown(pin_model(config, name, open_store(config.settings.store)))


def _judge(config: Config) -> str:
    identity, _ = pin_judging(config, open_store(config.settings.store), None)
    return (
        _shown(identity)
        if identity
        else "not used, since 'benchmarks' lacks 'reports' and 'traces'"
    )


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
