"""Read MIMIC's reports, from a tree of text files or from the zip of that tree."""

import os
import re
import threading
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from overread.core import limits
from overread.core.archives import open_member
from overread.core.errors import BadInputError, one_line
from overread.core.spreadsheets import read_text
from overread.core.text import decode
from overread.sources import Entry
from overread.sources.memo import stamp
from overread.sources.walk import find_table, walk

_NAME = re.compile(r"(?:^|/)s(\d+)\.txt$")
_ZIP_ERRORS = (OSError, zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, UnicodeDecodeError)
_opening = threading.Lock()


def index_reports(root: Path, *, is_required: bool) -> dict[int, str | dict[str, Any]]:
    """Map each study to its report's path, or to its member of the zip with a checksum."""
    reports: dict[int, str | dict[str, Any]] = {}
    archive = root if root.is_file() else find_table(root, "mimic-cxr-reports.zip")
    if archive:
        try:
            members = _open(archive).infolist()
        except _ZIP_ERRORS as error:
            raise BadInputError(
                archive, f"is not a whole zip ({one_line(error)}); copy it again"
            ) from None
        for member in members:
            if name := _NAME.search(member.filename):
                reports[int(name[1])] = {
                    "zip": str(archive),
                    "member": member.filename,
                    "crc": member.CRC,
                }
    for _, files in walk(root, []):
        reports |= {int(name[1]): str(path) for path in files if (name := _NAME.search(path.name))}
    if is_required and not reports:
        raise BadInputError(root, "holds no report; set 'reports' to the files/ tree or its zip")
    return reports


def read_report(entry: Entry) -> str:
    if paths := entry.paths("report"):
        return read_text(paths[0], limits.MAX_REPORT_BYTES)
    if not (zipped := entry.details.get("zipped_report")):
        return ""
    where = f"{zipped['zip']}/{zipped['member']}"
    try:
        with open_member(_open(Path(zipped["zip"])), zipped["member"]) as member:
            data = member.read(limits.MAX_REPORT_BYTES + 1)
        limits.check_bytes(where, len(data), limits.MAX_REPORT_BYTES)
        return decode(data)
    except _ZIP_ERRORS as error:
        raise BadInputError(
            where, f"cannot be read ({one_line(error)}); copy the zip again"
        ) from None


def _open(path: Path) -> zipfile.ZipFile:
    """Open the zip once in each process: it takes seconds, and forks must not share an offset."""
    with _opening:
        return _opened(path, stamp(path), os.getpid())


@lru_cache(maxsize=1)
def _opened(path: Path, _stamp: str, _process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)
