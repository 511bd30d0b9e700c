"""Vision features in the store: a cache of bounded size, which only models are given."""

import logging
import time
from collections import defaultdict
from collections.abc import Container
from functools import cached_property

from overread.core.hashing import bytes_digest
from overread.store.blobs import ObjectInfo
from overread.store.store import Store

PREFIX = "features/"
# Written whenever a model with this encoder is loaded.
_USED = "used"
_IDLE_S = 30 * 24 * 3600
_DIGEST_LENGTH = len(bytes_digest(b""))

log = logging.getLogger(__name__)


class FeatureStore:
    """A key is a view's `pixel_hash`, and for an edit of that view a dash and the edit's own."""

    def __init__(self, store: Store, encoder: str, max_gb: float) -> None:
        self._blobs, self._folder, self._limit = store.blobs, f"{PREFIX}{encoder}/", max_gb * 1e9
        self._blobs.put(self._folder + _USED, b"")

    def get(self, key: str) -> bytes | None:
        """None if it is absent or damaged."""
        stored = self._blobs.get(self._folder + key) or b""
        promised, data = stored[:_DIGEST_LENGTH], stored[_DIGEST_LENGTH:]
        return data if promised == bytes_digest(data).encode() else None

    def put(self, key: str, data: bytes) -> None:
        """A full cache takes no more. Pictures come in turn, so evicting would give no hit."""
        if self._room < 0:
            return
        self._room -= len(data) + _DIGEST_LENGTH
        if self._room < 0:
            log.warning("The feature cache is full; raise feature_cache_gb, or do 'overread gc'")
        else:
            self._blobs.put(self._folder + key, bytes_digest(data).encode() + data)

    @cached_property
    def _room(self) -> float:
        return max(0, self._limit - sum(each.size for each in self._blobs.objects(PREFIX)))


def is_of_any(key: str, pixel_hashes: Container[str]) -> bool:
    picture = key.rpartition("/")[2].partition("-")[0]
    return picture == _USED or picture in pixel_hashes


def stale_features(store: Store, pixel_hashes: Container[str], max_gb: float) -> list[ObjectInfo]:
    """Those of other pictures, of idle encoders, and past the limit, the last used being kept."""
    by_encoder = defaultdict(list)
    for each in store.blobs.objects(PREFIX):
        by_encoder[each.key.split("/")[1]].append(each)
    used = {name: max(each.modified_at for each in own) for name, own in by_encoder.items()}
    stale, room = [], max_gb * 1e9
    for name in sorted(used, key=used.__getitem__, reverse=True):
        for each in by_encoder[name]:
            is_wanted = is_of_any(each.key, pixel_hashes)
            if is_wanted and each.size <= room and used[name] > time.time() - _IDLE_S:
                room -= each.size
            else:
                stale.append(each)
    return stale
