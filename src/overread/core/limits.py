"""Limit how much is read from one file. Each limit is checked before memory is allocated."""

from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from overread.core.errors import BadInputError

GIB = 2**30
MIB = 2**20

# A whole-body CT in half-millimetre slices, 512 x 512 x 3,800, is just under this.
MAX_VOXELS = 10**9
MAX_FILM_PIXELS = 80 * 10**6
# Each of these holds on disk, and again after gzip or zip.
MAX_IMAGE_BYTES = 4 * GIB
# One zipped, gzipped or deflated DICOM file or picture, which is unpacked in memory.
MAX_UNPACKED_BYTES = 512 * MIB
MAX_TABLE_BYTES = 512 * MIB
# A longer row stops the reading of its table, where a cell that is too long costs only its row.
MAX_ROW_BYTES = 16 * MIB
MAX_REPORT_BYTES = MIB
MAX_SHEET_CELLS = 20 * 10**6


def check_bytes(
    path: object, size: int, limit: int, cure: str = "check that it is the right file"
) -> None:
    if size > limit:
        raise BadInputError(path, f"{over(limit)}; {cure}")


def over(limit: int) -> str:
    return f"holds more than the limit of {limit // MIB:,} MiB"


def limited(path: object, chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """Yield the chunks that a file unpacks to, and raise once they exceed the limit."""
    size = 0
    for chunk in chunks:
        check_bytes(path, size := size + len(chunk), limit)
        yield chunk


def chunks_of(file: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, MIB), b"")


def check_file(path: Path, limit: int = MAX_IMAGE_BYTES) -> None:
    check_bytes(path, path.stat().st_size, limit)


def check_count(path: object, count: int, limit: int = MAX_VOXELS) -> None:
    if count > limit:
        raise BadInputError(
            path, f"has {count:,} pixels, over the limit of {limit:,}; crop or downsample it"
        )
