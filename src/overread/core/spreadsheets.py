"""Reading a table as people and spreadsheets really save it: CSV, Parquet or JSON Lines."""

import csv
import gzip
import io
import json
import math
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from overread.core import limits
from overread.core.errors import BadInputError, one_line
from overread.core.text import decode

_SEPARATORS = (",", ";", "\t", "|")
_MAX_TITLE_LINES = 50
# What spreadsheets, R and pandas write in an empty cell.
_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "<na>")

# The header, and then each row, with its line number.
Lines = Iterator[tuple[int, list[str]]]
_END = "\uffff"


@dataclass(frozen=True, slots=True)
class SheetRow:
    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def get(self, column: str) -> str:
        """Empty for a blank cell, and for a column that the table lacks."""
        text = self.cells.get(column, "")
        return "" if text.lower() in _BLANKS else text

    def problem(self, reason: str) -> BadInputError:
        return BadInputError(self.path, f"line {self.line}: {reason}")

    def number(self, column: str) -> float:
        # No column that we read reaches the thousands with a comma: 1,024 is refused, not guessed.
        text = plain(self[column]).lstrip("'")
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
            raise self.problem(f"{column} is '{self[column]}'; write it in plain digits")
        return int(match[1])


def plain(text: str) -> str:
    """In lower case, without the wide letters, hard spaces and long dashes that editors put in."""
    return re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", text)).casefold()


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """`Patient ID`, `patient_id` and `PatientID` are one column."""
    return re.sub(r"[\W_]+", "", plain(name))


def read_text(path: Path, limit: int = limits.MAX_TABLE_BYTES) -> str:
    try:
        limits.check_file(path, limit)
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
            limits.check_bytes(path, len(data), limit)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise BadInputError(path, "is a workbook or an archive, not text; save it as CSV")
        return decode(data)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise BadInputError(
            path, f"cannot be read ({one_line(error)}); check the path, or copy it again"
        ) from None


def read_sheet(
    path: Path, columns: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[SheetRow]:
    """The rows of a table with these columns. An optional one that it lacks is not in `cells`."""
    name = path.name.lower().removesuffix(".gz")
    read = (
        _parquet
        if name.endswith(".parquet")
        else _json_lines
        if name.endswith((".jsonl", ".ndjson"))
        else _csv
    )
    rows = read(path, columns)
    names = [column_key(name) for name in next(rows)[1]]
    places = {}
    for column in (*columns, *optional):
        if names.count(column_key(column)) > 1:
            raise BadInputError(path, f"has two columns named '{column}'; remove one")
        if column_key(column) in names:
            places[column] = names.index(column_key(column))
        elif column in columns:
            raise _no_column(path, column)
    first = column_key(columns[0])
    for line, values in rows:
        cells = {
            column: _clean(values[place]) if place < len(values) else ""
            for column, place in places.items()
        }
        # Files that were joined end to end repeat their header.
        if any(cells.values()) and column_key(cells[columns[0]]) != first:
            yield SheetRow(path, line, cells)


def _no_column(path: Path, column: str) -> BadInputError:
    return BadInputError(path, f"has no column '{column}'; restore the header row, or its name")


def _parquet(path: Path, columns: Sequence[str]) -> Lines:
    try:
        file = pq.ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_bytes(
            path, sum(group.total_byte_size for group in groups), limits.MAX_TABLE_BYTES
        )
        yield 0, file.schema_arrow.names
        records = (record for batch in file.iter_batches() for record in batch.to_pylist())
        yield from enumerate(
            ([_as_cell(value) for value in record.values()] for record in records), start=1
        )
    except (OSError, pa.ArrowException) as error:
        raise BadInputError(
            path, f"is not readable Parquet ({one_line(error)}); copy it again"
        ) from None


def _json_lines(path: Path, columns: Sequence[str]) -> Lines:
    records = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            try:
                records[number] = {
                    column_key(name): value for name, value in json.loads(line).items()
                }
            except (ValueError, AttributeError, RecursionError):
                raise BadInputError(
                    path, f"line {number}: is not a JSON object; write one object a line"
                ) from None
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    yield 0, names
    for number, record in records.items():
        yield number, [_as_cell(record.get(name)) for name in names]


def _as_cell(value: object) -> str:
    if isinstance(value, list):
        return "|".join(map(_as_cell, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None or value != value else str(value)


def _csv(path: Path, columns: Sequence[str]) -> Lines:
    text = io.StringIO(f"{read_text(path)}\n{_END}\n")
    header_line, separator, names = _find_header(path, text, columns)
    yield header_line, names
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    line = header_line + 1
    try:
        for values in reader:
            if values == [_END]:
                return
            # A quote that is never closed swallows the rest of the file into one cell.
            if values and values[-1].endswith(_END + "\n"):
                raise csv.Error("the file ends inside a cell")
            if any(value.strip() for value in values[len(names) :]):
                raise csv.Error(
                    f"the row has more cells than the header; a cell may hold a bare '{separator}'"
                )
            yield line, values
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadInputError(
            path, f"line {line}: {error}; look for a missing or unclosed quote"
        ) from None


def _find_header(
    path: Path, text: io.StringIO, columns: Sequence[str]
) -> tuple[int, str, list[str]]:
    fewest_missing = list(columns)
    for number in range(1, _MAX_TITLE_LINES + 1):
        line = text.readline()[:100_000]
        # The commonest first, since a table of one wanted column has it under any separator.
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [column_key(cell) for cell in cells]
            missing = [column for column in columns if column_key(column) not in names]
            if not missing:
                return number, separator, names
            fewest_missing = min(fewest_missing, missing, key=len)
    raise _no_column(path, fewest_missing[0])


def _clean(cell: str) -> str:
    return cell.replace("\u200b", "").replace("\ufeff", "").strip()
