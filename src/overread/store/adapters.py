"""Store fine-tuned adapters, the record of each one's training, and unfinished checkpoints."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Any

from overread.core.errors import OverreadError, UsageError, suggest
from overread.core.hashing import bytes_digest, digest
from overread.store.blobs import FolderBlobs
from overread.store.cache import cache_home
from overread.store.store import Store

# A model's `adapter` starts with this prefix if it names an adapter in the store.
STORED = "store:"
# It lies beside the weights, so that a copy of their folder still says whom they have seen.
RECORD = "overread_training.json"
CHECKPOINTS = "checkpoints/"


def check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise UsageError(
            f"'{name}' cannot name an adapter; use lower-case letters, digits, _ and -"
        )
    return name


def adapters(store: Store) -> dict[str, dict[str, Any]]:
    """Map each adapter's name to the `run_id` that made it, and its `files` with their hashes."""
    keys = store.keys("adapters/names/")
    return {PurePosixPath(key).stem: store.get_json(key) for key in keys}


def adapter_files(store: Store, name: str) -> dict[str, str]:
    if name not in (known := adapters(store)):
        cure = suggest(name, known) if known else f"make it with 'overread finetune {name}'"
        raise UsageError(f"the store has no adapter '{name}'; {cure}")
    return dict(known[name]["files"])


def save_adapter(store: Store, name: str, files: dict[str, bytes], run_id: str) -> None:
    """Write an adapter's files, and then its name. An earlier one of that name keeps its files."""
    hashes = {file: bytes_digest(data) for file, data in files.items()}
    for file, data in files.items():
        store.blobs.put(f"{folder_key(hashes)}/{file}", data)
    store.put_json(f"adapters/names/{name}.json", {"run_id": run_id, "files": hashes})


def folder_key(hashes: dict[str, str]) -> str:
    return f"adapters/{digest(hashes)}"


def record_of(store: Store, hashes: dict[str, str]) -> dict[str, Any]:
    return dict(json.loads(_read(store, hashes, RECORD)))


def local_folder(hashes: dict[str, str]) -> Path:
    return cache_home() / folder_key(hashes)


def fetch_adapter(store: Store, hashes: dict[str, str]) -> None:
    local = FolderBlobs(local_folder(hashes))
    for file in (file for file in hashes if file != RECORD):
        if bytes_digest(local.get(file) or b"") != hashes[file]:
            local.put(file, _read(store, hashes, file))


def _read(store: Store, hashes: dict[str, str], file: str) -> bytes:
    data = store.blobs.get(key := f"{folder_key(hashes)}/{file}") or b""
    if bytes_digest(data) != hashes[file]:
        raise UsageError(
            f"{store.blobs.url(key)}: missing or damaged; restore it from a backup, or train again"
        )
    return data


def save_checkpoint(store: Store, recipe: str, state: bytes) -> None:
    store.blobs.put(CHECKPOINTS + recipe, bytes_digest(state).encode() + state)


def load_checkpoint(store: Store, recipe: str) -> bytes | None:
    if (data := store.blobs.get(CHECKPOINTS + recipe)) is None:
        return None
    if bytes_digest(data[32:]).encode() != data[:32]:
        raise OverreadError(f"{store.blobs.url(CHECKPOINTS + recipe)} is damaged")
    return data[32:]
