"""overread freeze"""

from datetime import UTC, datetime
from pathlib import Path

from overread.config import load_settings
from overread.stages.run import Run
from overread.store import open_store, versions


def freeze(config: Path, name: str) -> None:
    location = load_settings(config).store
    store = open_store(location)
    manifest = store.published()
    version = versions.Frozen(
        name,
        versions.version_of(store, manifest),
        versions.count_items(store, manifest),
        Run.open(location, manifest.run_id).plan.origin or manifest.run_id,
        f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}",
    )
    versions.freeze(store, version)
    print(
        f"Froze version {version.benchmark_version}, {version.n_items:,} items, as '{name}'."
        f" Score models on it with 'overread run --frozen {name}'."
    )
