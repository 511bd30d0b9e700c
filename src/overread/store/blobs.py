"""Bytes by key: the few operations that a folder and an S3 bucket can both offer."""

import os
import uuid
from pathlib import Path
from typing import Protocol

from filelock import FileLock


class Blobs(Protocol):
    def url(self, key: str = "") -> str:
        """Where a person finds the object."""

    def get(self, key: str) -> bytes | None:
        """The object, or None if there is none."""

    def put(self, key: str, data: bytes) -> None:
        """Write an object whole or not at all."""

    def keys(self, prefix: str) -> list[str]:
        """Every key under a prefix that ends in a slash, sorted."""

    def swap(self, key: str, expected: bytes | None, data: bytes) -> bool:
        """Write only if the object is still `expected` (None: absent); say whether it was."""

    def local_path(self, key: str) -> Path:
        """A file with an immutable object's bytes, for readers that need one."""


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    def url(self, key: str = "") -> str:
        return str(self._root / key)

    def get(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, key: str, data: bytes) -> None:
        path = self._root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def keys(self, prefix: str) -> list[str]:
        found = (self._root / prefix).rglob("[!.]*")
        return sorted(path.relative_to(self._root).as_posix() for path in found if path.is_file())

    def swap(self, key: str, expected: bytes | None, data: bytes) -> bool:
        self._root.mkdir(parents=True, exist_ok=True)
        with FileLock(self._root / ".swap.lock"):
            if self.get(key) != expected:
                return False
            self.put(key, data)
            return True

    def local_path(self, key: str) -> Path:
        return self._root / key
