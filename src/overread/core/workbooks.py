"""Read the sheets of an Excel or OpenDocument workbook as rows of cells."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from overread.core import limits
from overread.core.archives import open_member
from overread.core.errors import BadInputError, one_line

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def is_workbook(path: Path) -> bool:
    return path.name.lower().endswith(WORKBOOKS)


def sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    """Yield the name and cells of each visible sheet. A formula gives its saved value."""
    try:
        limits.check_file(path, limits.MAX_TABLE_BYTES)
        if zipfile.is_zipfile(path):
            _check_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                yield (
                    sheet.name,
                    book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False),
                )
    except (OSError, EOFError, CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInputError(
            path, f"is not a readable workbook ({one_line(error)}); save it again, with no password"
        ) from None


def _check_size(path: Path) -> None:
    """Refuse a vast sheet. It is held as a full grid, so one stray cell can fill the memory."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        limits.check_bytes(path, sum(part.file_size for part in parts), limits.MAX_TABLE_BYTES)
        for name in (part.filename for part in parts if part.filename.endswith(".xml")):
            spans = _open_document_spans if name == "content.xml" else _excel_spans
            if any(span > limits.MAX_SHEET_CELLS for span in spans(_xml(path, archive, name))):
                raise BadInputError(
                    path,
                    f"a sheet spans over the limit of {limits.MAX_SHEET_CELLS:,} cells; delete"
                    " those far from the table, or save it as CSV",
                )


def _xml(path: Path, archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Yield an XML member in chunks that split no tag."""
    rest = b""
    with open_member(archive, name) as file:
        for chunk in limits.chunks_of(file):
            data = rest + chunk
            end = max(data.rfind(b"<"), 0)
            if len(data) - end > limits.MAX_ROW_BYTES:
                raise BadInputError(path, f"a cell {limits.over(limits.MAX_ROW_BYTES)}; shorten it")
            yield data[:end]
            rest = data[end:]


def _excel_spans(chunks: Iterator[bytes]) -> Iterator[int]:
    """Yield how many cells the sheet spans so far. A cell need not state its position."""
    width = height = count = 0
    for chunk in chunks:
        filled = re.findall(rb'<c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)>', chunk)
        for name in {name for name, _ in filled}:
            width = max(
                width, sum((letter - 64) * 26**power for power, letter in enumerate(name[::-1]))
            )
        height = max([height, *map(int, {row for _, row in filled})])
        count += chunk.count(b"</c>")
        yield max(width * height, count)


def _open_document_spans(chunks: Iterator[bytes]) -> Iterator[int]:
    """Yield how many cells the sheet spans so far, counting repeated rows and cells."""
    width = row = column = 0
    for chunk in chunks:
        for kind, attributes in re.findall(rb"<table:table(-row|-cell|)(?![\w-])([^>]*)>", chunk):
            repeated = re.search(rb'-repeated="(\d+)"', attributes)
            count = int(repeated[1]) if repeated else 1
            if kind != b"-cell":
                width, row, column = (width, row + count, 0) if kind else (0, 0, 0)
                continue
            column += count
            if b"office:value-type" in attributes:
                yield (width := max(width, column)) * row
