"""overread forget"""

import sys
from collections.abc import Iterator
from pathlib import Path

from overread.core.errors import OverreadError, UsageError
from overread.core.text import printable
from overread.pipeline import forget as forgetting
from overread.pipeline.config import Config, load_config
from overread.pipeline.forget.footprint import known_patients
from overread.pipeline.forget.shards import AllShards
from overread.reporting.render.text import text_table, wrapped
from overread.store import open_store
from overread.store.adapters import adapters, folder_key


def forget(config: Path, patients: list[str], yes: bool, dry_run: bool, unseen: bool) -> None:
    project = load_config(config)
    if not open_store(project.settings.store).format:
        raise UsageError(f"{project.settings.store} is no store; check -c, or do 'overread run'")
    store = open_store(project.settings.store, create=not dry_run)
    shards, footprint = AllShards(store), forgetting.unfinished(store)
    if not (patients or footprint.values):
        raise UsageError("no forget is left to finish; name a patient, as SOURCE:ID")
    pending = bool(footprint.values)
    for name, ids in known_patients(shards, patients).items():
        footprint.values["patient_id"].update(_meant(project, name, ids, unseen, pending))
    removal = forgetting.find_removal(shards, footprint)
    print("\n\n".join(_described(removal)), flush=True)
    if dry_run:
        return
    if not (yes or _is_confirmed()):
        raise OverreadError("nothing was removed; add --yes to remove it")
    forgetting.forget(project, removal)
    print("\nForgotten. Do 'overread run' for rates without them.")


def _meant(config: Config, name: str, ids: list[str], unseen: bool, pending: bool) -> list[str]:
    if len({patient_id.split(":")[0] for patient_id in ids}) > 1:
        raise UsageError(f"'{name}' is a patient of several sources; write {' or '.join(ids)}")
    if not ids and unseen and name.partition(":")[0] in config.sources and name.partition(":")[2]:
        return [name]
    if not (ids or pending):
        raise UsageError(
            f"the store holds no patient '{name}'; take the id from the table 'studies', or write"
            " SOURCE:ID and add --unseen to keep one out of later runs"
        )
    return ids


def _described(removal: forgetting.Removal) -> Iterator[str]:
    store, values = removal.shards.store, removal.footprint.values
    ids = printable(", ".join(sorted(values["patient_id"])))
    yield wrapped([f"Patients: {ids}. Studies: {len(values['study_id']):,}."])
    rows = removal.rows + type(removal.rows)({"vision features": len(removal.features)})
    yield text_table(("to remove from", "rows"), sorted(rows.items()))
    notes = [
        f"Runs that change: {', '.join(removal.runs) or 'none'}. Their rates and the history tables"
        " are totals, and stay as they are.",
        f"Frozen versions that change, and are marked: {', '.join(removal.versions) or 'none'}.",
    ]
    notes += (
        f"The adapter '{name}' was trained on them. Its weights cannot forget; train it again."
        for name, adapter in adapters(store).items()
        if folder_key(adapter["files"]) in removal.adapters
    )
    notes += (
        f"{store.blobs.url(key)} is damaged and cannot be searched; delete it or restore it."
        for key in removal.shards.damaged
    )
    notes += (
        f"{store.blobs.url(key)} is not Overread's, and is not searched."
        for key in removal.shards.holding[None]
    )
    if store.blobs.url().startswith("s3://"):
        notes.append("The bucket's earlier versions of tables, pictures and records go too.")
    yield wrapped([*notes, "Scans, backups and earlier exports are not touched."])


def _is_confirmed() -> bool:
    if not sys.stdin.isatty():
        return False
    print("This cannot be undone. Remove it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
