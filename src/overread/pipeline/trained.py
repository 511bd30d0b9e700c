"""How a fine-tune ended."""

from typing import Any

from overread.core.errors import OverreadError
from overread.pipeline.failures import first_failure
from overread.store import Store
from overread.store.adapters import adapters, folder_key, record_of


def trained(store: Store, run_id: str) -> dict[str, Any]:
    """The record of the adapter that a run made, with its `name` and `folder`."""
    for name, each in adapters(store).items():
        if each["run_id"] == run_id:
            place = {"name": name, "folder": store.blobs.url(folder_key(each["files"]))}
            return record_of(store, each["files"]) | place
    raise OverreadError(f"run {run_id} made no adapter: {first_failure(store, run_id)}")
