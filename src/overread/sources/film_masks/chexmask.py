"""Read CheXmask (Gaggion et al., Scientific Data 2024): lungs and heart, as run lengths.

A table is many gigabytes, so it is indexed once and each study reads only its own row.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from overread.core import limits
from overread.core.errors import BadInputError
from overread.core.spreadsheets import column_key
from overread.core.text import decode
from overread.imaging.film_names import path_parts
from overread.imaging.flat_masks import Mask
from overread.sources import Entry, Listing
from overread.sources.film_masks.names import Located, rows_of_studies
from overread.sources.memo import Memo, stamp

_MASKS = {"Left Lung": "left_lung", "Right Lung": "right_lung", "Heart": "heart"}
_QUALITY = "Dice RCA (Mean)"
# The film's id has the name that its own collection gives it.
_IDS = ("Image Index", "dicom_id", "Path", "ImageID", "image_id")
# Its authors advise against the masks below this.
_MIN_QUALITY = 0.7
_CURE = "give one of CheXmask's CSV files, unzipped"


def locate(table: Path, root: Path, memo: Memo, listing: Listing) -> Located:
    try:
        rows = {path_parts(image): start for image, start in memo.get(table, _index).items()}
    except OSError as error:
        raise BadInputError(table, f"cannot be opened ({error.strerror}); {_CURE}") from None
    about = {"table": str(table), "stamp": stamp(table)}
    return {
        study: ({}, {"chexmask": about | {"start": start}})
        for study, start in rows_of_studies(listing, rows, root).items()
    }


def read(entry: Entry) -> Iterator[tuple[str, str, Mask]]:
    if not (place := entry.details.get("chexmask")):
        return
    with Path(place["table"]).open("rb") as file:
        header = _header(file)
        file.seek(place["start"])
        row = dict(zip(header, _record(file), strict=False))
    where = f"{place['table']} at byte {place['start']}"
    try:
        height, width = (int(float(row[name])) for name in ("height", "width"))
        limits.check_count(where, height * width, limits.MAX_FILM_PIXELS)
        for column, name in _MASKS.items():
            yield where, name, decoded(row[column_key(column)], height, width)
    except (ValueError, KeyError):
        raise BadInputError(where, "its run lengths do not fit its size; copy it again") from None


def decoded(runs: str, height: int, width: int) -> Mask:
    """Decode run lengths: each run's first pixel, counted along rows from 1, and its length."""
    starts, lengths = np.array(runs.split(), np.int64).reshape(-1, 2).T
    if len(starts) and (
        min(starts.min(), lengths.min()) < 1 or (starts + lengths).max() > height * width + 1
    ):
        raise ValueError("a run lies outside the picture")
    flat = np.zeros(height * width, bool)
    for start, length in zip(starts - 1, lengths, strict=True):
        flat[start : start + length] = True
    return flat.reshape(height, width)


def _index(table: Path) -> dict[str, int]:
    """Map each film that has good masks to the byte at which its row starts."""
    starts = {}
    with table.open("rb") as file:
        header = _header(file)
        image = next((key for key in map(column_key, _IDS) if key in header), None)
        for name in (_QUALITY, *_MASKS, "Height", "Width", image or _IDS[0]):
            if column_key(name) not in header:
                raise BadInputError(table, f"has no column '{name}'; {_CURE}")
        start = file.tell()
        while cells := _record(file):
            row = dict(zip(header, cells, strict=False))
            try:
                if float(row.get(column_key(_QUALITY)) or 0) >= _MIN_QUALITY:
                    starts[row[image or ""]] = start
            except ValueError:
                raise BadInputError(
                    table, f"'{_QUALITY}' is no number at byte {start}; {_CURE}"
                ) from None
            start = file.tell()
    return starts


def _header(file: BinaryIO) -> list[str]:
    try:
        return list(map(column_key, _record(file)))
    except csv.Error:
        return []


def _record(file: BinaryIO) -> list[str]:
    """Read the next row, which may span lines. At the end of the file it is empty."""
    data, quotes = bytearray(), 0
    while line := file.readline(limits.MAX_ROW_BYTES + 1):
        data += line
        if len(data) > limits.MAX_ROW_BYTES:
            raise BadInputError(file.name, f"a row {limits.over(limits.MAX_ROW_BYTES)}; {_CURE}")
        if (quotes := quotes + line.count(b'"')) % 2 == 0 and line.strip():
            break
    return next(csv.reader([decode(bytes(data)).strip()]), [])
