"""Reading a CSV file as people and spreadsheets really save it."""

import csv
import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from overread.errors import BadInputError, one_line
from overread.text import decode

_SEPARATORS = (",", ";", "\t", "|")
_MAX_TITLE_LINES = 50
_END = "\uffff"


@dataclass(frozen=True)
class SheetRow:
    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def problem(self, reason: str) -> BadInputError:
        return BadInputError(self.path, f"line {self.line}: {reason}")

    def number(self, column: str) -> float:
        # No column that we read reaches the thousands with a comma: 1,024 is refused, not guessed.
        text = self[column]
        try:
            value = float(text if re.fullmatch(r"[1-9],\d{3}", text) else text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.problem(f"{column} is '{text}'; write a plain number, such as 12.5")
        return value

    def whole_number(self, column: str) -> int:
        """An id, which a spreadsheet or pandas may have turned into 123.0."""
        if not (match := re.fullmatch(r"'?(\d+)(?:[.,]0{1,2})?", self[column])):
            raise self.problem(f"{column} is '{self[column]}'; write the id in plain digits")
        return int(match[1])


def column_key(name: str) -> str:
    """`Patient ID`, `patient_id` and `PatientID` are one column."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise BadInputError(path, "is a workbook or an archive, not text; save it as CSV")
        return decode(data)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise BadInputError(path, f"cannot be read ({one_line(error)}); copy it again") from None


def read_sheet(
    path: Path, columns: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[SheetRow]:
    """The rows under the line that names the columns. Other columns are passed over."""
    text = io.StringIO(f"{read_text(path)}\n{_END}\n")
    header_line, separator, names = _find_header(path, text, columns)
    places = {}
    for column in (*columns, *optional):
        if names.count(column_key(column)) > 1:
            raise BadInputError(path, f"has two columns named '{column}'; remove one")
        if column_key(column) in names:
            places[column] = names.index(column_key(column))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        for values in reader:
            # A quote that is never closed swallows the rest of the file into one cell.
            if values and values[-1].endswith(_END + "\n"):
                raise csv.Error("the file ends inside a cell")
            if values == [_END]:
                return
            cells = {
                column: _clean(values[place]) if place < len(values) else ""
                for column, place in places.items()
            }
            is_header_again = all(column_key(cells[name]) == column_key(name) for name in columns)
            if any(cells.values()) and not is_header_again:
                yield SheetRow(path, header_line + reader.line_num, cells)
    except csv.Error as error:
        raise BadInputError(
            path, f"line {header_line + reader.line_num}: {error}; look for an unclosed quote"
        ) from None


def _find_header(
    path: Path, text: io.StringIO, columns: Sequence[str]
) -> tuple[int, str, list[str]]:
    fewest_missing = list(columns)
    for number in range(1, _MAX_TITLE_LINES + 1):
        line = text.readline()[:100_000]
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [column_key(cell) for cell in cells]
            missing = [column for column in columns if column_key(column) not in names]
            if not missing:
                return number, separator, names
            fewest_missing = min(fewest_missing, missing, key=len)
    raise BadInputError(path, f"has no column '{fewest_missing[0]}'; restore the header row")


def _clean(cell: str) -> str:
    return cell.replace("\u200b", "").replace("\ufeff", "").strip()
