"""The store holds immutable shards, a manifest for each run, and one pointer that moves last."""

from pathlib import Path
from typing import cast

from overread.core.errors import OverreadError, UsageError, one_line
from overread.store.blobs import Blobs, FolderBlobs
from overread.store.migrate import Format1View, migrate
from overread.store.store import FORMAT_KEY, FORMAT_VERSION, Manifest, Shards, Store, encode_json

__all__ = ["Manifest", "Shards", "Store", "open_store"]


def open_store(location: str, *, create: bool = False) -> Store:
    """Open a folder or an `s3://` prefix. Whoever changes its runs must pass `create`.

    That creates a missing store, and migrates one of an earlier format. Nothing else writes here.
    """
    store = Store(blobs := _blobs(location))
    try:
        version = store.format.get("format_version", FORMAT_VERSION)
        if version not in (1, FORMAT_VERSION):
            raise OverreadError(
                f"{blobs.url()}: the store has format version {version}, and this Overread reads"
                f" version {FORMAT_VERSION}; upgrade Overread"
            )
        if not create:
            return store if version == FORMAT_VERSION else Store(cast(Blobs, Format1View(blobs)))
        blobs.check_writes()
        if version != FORMAT_VERSION:
            migrate(blobs)
        blobs.swap(FORMAT_KEY, None, encode_json({"format_version": FORMAT_VERSION}))
    except OSError as error:
        raise UsageError(
            f"{location}: cannot be used as the store ({one_line(error)}); set 'store' to a folder"
            " that you may write to"
        ) from None
    return Store(blobs)


def _blobs(location: str) -> Blobs:
    if location.startswith("s3://"):
        from overread.store.s3_blobs import S3Blobs  # minio is slow to import

        return S3Blobs(location)
    return FolderBlobs(Path(location))
