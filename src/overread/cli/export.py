"""overread export"""

from pathlib import Path

from overread.config import load_settings
from overread.exchange.dataset import write_dataset
from overread.exchange.outgoing import new_folder, shareable_studies
from overread.store import open_store
from overread.store.versions import LATEST, manifest_of, version_of


def export(
    config: Path, folder: Path, frozen: str | None, inline: bool, include_restricted: bool
) -> None:
    store = open_store(load_settings(config).store)
    manifest = manifest_of(store, frozen or LATEST)
    version = version_of(store, manifest)
    studies, note = shareable_studies(store, manifest.tables, include_restricted)
    with new_folder(folder) as draft:
        counts = write_dataset(store, manifest.tables, studies, version, draft, inline=inline)
    items = sum(counts[name] for name in ("items", "queries", "questions", "gold_traces"))
    print(
        f"Wrote {items:,} items and {counts['images']:,} images of"
        f" version {version} to {folder}.\n{note}".strip()
    )
