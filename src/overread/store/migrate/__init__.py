"""The migration from store format 1 to format 2. No other code knows an earlier format.

Each record is upgraded on its own, and an upgraded one is left as it is. `format.json` changes
last. A migration that was killed therefore leaves a whole format 1 store, and the next finishes it.
No shard is changed or deleted. A reader gets the same records from `Format1View`, which writes
nothing to the store.
"""

import atexit
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from overread.core.scratch import scratch_folder
from overread.store.blobs import Blobs, FolderBlobs
from overread.store.migrate.records import keys_to_upgrade, upgraded
from overread.store.store import FORMAT_KEY, Store


def migrate(blobs: Blobs) -> None:
    """Bring a format 1 store to format 2, in place."""
    store = Store(blobs)
    # They hold compiled SQL, which no later run reads.
    for key in (key for key in store.keys("runs/") if key.endswith("/recipes.json")):
        blobs.delete(key)
    for key in (*keys_to_upgrade(store), FORMAT_KEY):
        old = blobs.get(key)
        new = upgraded(key, old, store, store)
        if new is not None and new != old:
            # If the swap fails, another migration has been here first.
            blobs.swap(key, old, new)


class Format1View:
    """The objects of a format 1 store, as they will be after the migration."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs, self._source = blobs, Store(blobs)
        self._records: dict[tuple[str, bytes | None], bytes | None] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._blobs, name)

    def get(self, key: str) -> bytes | None:
        old = self._blobs.get(key)
        if not key.endswith(".json"):
            return old
        if (key, old) not in self._records:
            self._records[key, old] = upgraded(key, old, self._source, Store(_added_shards()))
        return self._records[key, old]

    def local_path(self, key: str, *, afresh: bool = False) -> Path | None:
        return self._blobs.local_path(key, afresh=afresh) or _added_shards().local_path(key)


@cache
def _added_shards() -> FolderBlobs:
    """Make a folder that lasts as long as the process, since a query can outlive its store."""
    stack = ExitStack()
    atexit.register(stack.close)
    return FolderBlobs(stack.enter_context(scratch_folder()))
