"""Vision features in the store: a cache of bounded size, which only models are given."""

import logging
import time
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cached_property

from overread.core.hashing import bytes_digest
from overread.store.blobs import ObjectInfo
from overread.store.store import Store

PREFIX = "features/"
# This object is written whenever a model with this encoder is loaded, which dates its last use.
_USED = "used"
_IDLE_S = 30 * 24 * 3600
_DIGEST_LENGTH = len(bytes_digest(b""))

log = logging.getLogger(__name__)


class FeatureStore:
    """One encoder's stored features.

    A key is a view's `pixel_hash`. An edited view adds a dash and the hash of the edit.
    """

    def __init__(self, store: Store, encoder: str, max_gb: float) -> None:
        self._blobs, self._folder, self._limit = store.blobs, f"{PREFIX}{encoder}/", max_gb * 1e9
        self._blobs.put(self._folder + _USED, b"")

    def get(self, key: str) -> bytes | None:
        """Return the stored bytes, or None if they are absent or damaged."""
        stored = self._blobs.get(self._folder + key) or b""
        promised, data = stored[:_DIGEST_LENGTH], stored[_DIGEST_LENGTH:]
        return data if promised == bytes_digest(data).encode() else None

    def put(self, key: str, data: bytes) -> None:
        """Store features, unless the cache is full.

        Nothing is evicted: pictures come round in turn, so evicting would never give a hit.
        """
        if self._room < 0:
            return
        self._room -= len(data) + _DIGEST_LENGTH
        if self._room < 0:
            log.warning("The feature cache is full; raise feature_cache_gb, or do 'overread gc'")
        else:
            self._blobs.put(self._folder + key, bytes_digest(data).encode() + data)

    @cached_property
    def _room(self) -> float:
        return max(0, self._limit - sum(stored.size for stored in self._blobs.objects(PREFIX)))


def is_of_any(key: str, pixel_hashes: Container[str]) -> bool:
    picture = key.rpartition("/")[2].partition("-")[0]
    return picture == _USED or picture in pixel_hashes


def stale_features(
    objects: Iterable[ObjectInfo], pixel_hashes: Container[str], max_gb: float
) -> list[ObjectInfo]:
    """Select the features of dropped pictures, of idle encoders, and past the size limit.

    The encoders that were used last keep theirs first.
    """
    by_encoder = defaultdict(list)
    for stored in objects:
        if stored.key.startswith(PREFIX):
            by_encoder[stored.key.split("/")[1]].append(stored)
    used = {name: max(info.modified_at for info in infos) for name, infos in by_encoder.items()}
    stale, room = [], max_gb * 1e9
    for name in sorted(used, key=used.__getitem__, reverse=True):
        for stored in by_encoder[name]:
            is_wanted = is_of_any(stored.key, pixel_hashes)
            if is_wanted and stored.size <= room and used[name] > time.time() - _IDLE_S:
                room -= stored.size
            else:
                stale.append(stored)
    return stale
