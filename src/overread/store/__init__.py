"""Immutable shards, a manifest for each run, and one pointer that moves last."""

from overread.store.store import Manifest, Shards, Store, open_store

__all__ = ["Manifest", "Shards", "Store", "open_store"]
