"""Read and write bytes by key, with the few operations that a folder and a bucket both offer."""

import errno
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from filelock import FileLock

from overread.core.errors import NoSpaceError

NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


class ObjectInfo(NamedTuple):
    key: str
    size: int
    # Seconds since the epoch.
    modified_at: float
    etag: str = ""


class Blobs(Protocol):
    def url(self, key: str = "") -> str:
        """Return the path or address at which a person finds the object."""

    def get(self, key: str) -> bytes | None:
        """Return the object's bytes, or None if there is no such object."""

    def put(self, key: str, data: bytes) -> None:
        """Write an object whole or not at all."""

    def objects(self, prefix: str) -> list[ObjectInfo]:
        """List every object under a prefix that ends in a slash, sorted by key."""

    def stamp(self, key: str) -> str | None:
        """Return a value that changes when the object is written, or None if it is absent."""

    def delete(self, key: str) -> None:
        """Remove an object, if it is there."""

    def erase_history(self, is_due: Callable[[str], bool]) -> None:
        """Remove the earlier contents, which no listing shows, of the keys that are due."""

    def swap(self, key: str, expected: bytes | None, data: bytes) -> bool:
        """Write only if the object is still `expected` (None if absent), and tell if it was."""

    def local_path(self, key: str, *, afresh: bool = False) -> Path | None:
        """Return a local file of an immutable object. `afresh` ignores an earlier copy."""

    def check_writes(self) -> None:
        """Raise UsageError unless `swap` can be relied on."""


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that appears under its name only once it is complete."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno in NO_SPACE:
            cause = "the disk is full; free some space, or do 'overread gc'"
            raise NoSpaceError(f"{path.parent}: {cause}", public=cause) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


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
        with atomic_write(self._root / key) as file:
            file.write(data)

    def objects(self, prefix: str) -> list[ObjectInfo]:
        objects = []
        for folder, _, names in os.walk(self._root / prefix):
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):
                    status, key = path.stat(), path.relative_to(self._root).as_posix()
                    objects.append(ObjectInfo(key, status.st_size, status.st_mtime))
        return sorted(objects)

    def stamp(self, key: str) -> str | None:
        try:
            status = (self._root / key).stat()
        except FileNotFoundError:
            return None
        return f"{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)
        # Only a run's own folders: another process may be about to write in any other.
        for folder in Path(key).parents[:-2] if key.startswith("runs/") else ():
            with suppress(OSError):
                (self._root / folder).rmdir()

    def erase_history(self, is_due: Callable[[str], bool]) -> None:
        # A draft that a killed process was writing does not say which key it was for.
        for draft in self._root.rglob(".*.tmp"):
            draft.unlink(missing_ok=True)

    def swap(self, key: str, expected: bytes | None, data: bytes) -> bool:
        self._root.mkdir(parents=True, exist_ok=True)
        with FileLock(self._root / ".swap.lock"):
            if self.get(key) != expected:
                return False
            self.put(key, data)
            return True

    def local_path(self, key: str, *, afresh: bool = False) -> Path | None:
        return path if (path := self._root / key).is_file() else None

    def check_writes(self) -> None:
        """Check nothing, since a file lock makes `swap` safe."""
