"""Keep a store's objects under a prefix of a bucket, with a local cache of its shards."""

import os
import uuid
from collections.abc import Callable
from pathlib import Path

from overread.core.errors import UsageError
from overread.core.hashing import digest
from overread.store.blobs import ObjectInfo
from overread.store.cache import cache_folder
from overread.store.s3 import split_location


class S3Blobs:
    def __init__(self, location: str) -> None:
        self._bucket, prefix = split_location(location)
        self._prefix = f"{prefix}/" if prefix else ""

    def url(self, key: str = "") -> str:
        return f"s3://{self._bucket.name}/{self._prefix}{key}"

    def get(self, key: str) -> bytes | None:
        stored = self._bucket.get(self._prefix + key)
        return None if stored is None else stored[0]

    def put(self, key: str, data: bytes) -> None:
        self._bucket.put(self._prefix + key, data)

    def objects(self, prefix: str) -> list[ObjectInfo]:
        objects = self._bucket.objects(self._prefix + prefix)
        return [info._replace(key=info.key.removeprefix(self._prefix)) for info in objects]

    def stamp(self, key: str) -> str | None:
        return self._bucket.stamp(self._prefix + key)

    def delete(self, key: str) -> None:
        self._bucket.delete(self._prefix + key)

    def erase_history(self, is_due: Callable[[str], bool]) -> None:
        versions = self._bucket.earlier_versions(self._prefix)
        if versions is None and self._keeps_versions():
            raise UsageError(
                f"{self.url()}: the bucket keeps earlier versions, and they cannot be listed; allow"
                " s3:ListBucketVersions and s3:DeleteObjectVersion, and do 'overread forget --yes'"
            )
        for key, version in versions or ():
            if is_due(key.removeprefix(self._prefix)):
                self._bucket.delete(key, version)

    def _keeps_versions(self) -> bool:
        """Find out by a write, since few policies allow asking."""
        self.put(key := f"probes/{uuid.uuid4().hex}", b"1")
        try:
            return self._bucket.has_version(self._prefix + key)
        finally:
            self.delete(key)

    def swap(self, key: str, expected: bytes | None, data: bytes) -> bool:
        stored = self._bucket.get(self._prefix + key)
        if (None if stored is None else stored[0]) != expected:
            return False
        condition = {"If-None-Match": "*"} if stored is None else {"If-Match": stored[1]}
        # A write whose answer was lost is sent again, and then loses to itself.
        return self._bucket.put(self._prefix + key, data, condition) or self.get(key) == data

    def local_path(self, key: str, *, afresh: bool = False) -> Path | None:
        # By ETag, so that a copy here never hides damage to the object that others will read.
        if (stamp := self.stamp(key)) is None:
            return None
        path = cache_folder() / digest(self._bucket.server, self.url(key), stamp)
        if path.exists() and not afresh:
            os.utime(path)
            return path
        return path if self._bucket.download(self._prefix + key, path) else None

    def check_writes(self) -> None:
        key = f"{self._prefix}probes/{uuid.uuid4().hex}"
        try:
            self._bucket.put(key, b"1")
            _, etag = self._bucket.get(key) or (b"", "")
            outcomes = [
                self._bucket.put(key, b"2", {"If-None-Match": "*"}),
                self._bucket.put(key, b"3", {"If-Match": etag}),
                self._bucket.put(key, b"4", {"If-Match": etag}),
            ]
        finally:
            self._bucket.delete(key)
        if outcomes != [False, True, False]:
            raise UsageError(
                f"{self._bucket.server} does not honour If-Match and If-None-Match on a PUT, so two"
                " runs could overwrite each other; upgrade it, or use another S3 server"
            )
