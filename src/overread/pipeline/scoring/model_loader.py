"""Keeping a model loaded for as long as a job needs it."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock

from overread.core.batching import Model
from overread.core.hashing import digest
from overread.core.questions import Identity
from overread.models.backend import Backend
from overread.models.parts import HasWeights
from overread.store import Store
from overread.store.cache import cache_home


class ModelLoader:
    """Loads a model on first use, so that a night with nothing new loads no weights."""

    def __init__(
        self,
        store: Store,
        backend: Backend,
        identity: Identity,
        folder: Path,
        feature_cache_gb: float = 0,
    ) -> None:
        self._store, self._backend, self._identity, self._folder = store, backend, identity, folder
        self._feature_cache_gb, self._held = feature_cache_gb, ExitStack()
        self.loaded: Model | None = None
        self.loading_seconds = 0.0

    def model(self) -> Model:
        if self.loaded is None:
            start = time.perf_counter()
            if "torch" in self._backend.needs:
                self._held.enter_context(gpu_lock(self._store))
            if isinstance(self._backend, HasWeights):
                self._backend.fetch(self._identity, self._store)
            self.loaded = self._backend.load(self._identity, self._folder)
            if isinstance(self._backend, HasWeights) and self._feature_cache_gb:
                self._backend.keep_features(self.loaded, self._store, self._feature_cache_gb)
            self.loading_seconds = time.perf_counter() - start
        return self.loaded

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.loaded = None
        self._held.close()


@contextmanager
def gpu_lock(store: Store) -> Iterator[None]:
    """Wait for this machine's GPU, since a scheduler starts several models' tasks at once."""
    from overread.inference.hardware import release_memory

    place = (socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"))
    with FileLock(cache_home() / "turns" / f"{digest(*place, store.blobs.url())}.lock"):
        try:
            yield
        finally:
            release_memory()
