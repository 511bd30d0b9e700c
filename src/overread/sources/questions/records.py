"""Read a JSON list of questions. No error quotes a record, whose text may be restricted."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from overread.core import limits
from overread.core.errors import BadInputError
from overread.core.spreadsheets import column_key, read_text
from overread.sources import Reject

_HEAD_BYTES = 8192


@dataclass(frozen=True, slots=True)
class Record:
    path: Path
    number: int
    # By `column_key`.
    values: dict[str, Any]

    def problem(self, reason: str) -> BadInputError:
        return BadInputError(self.path, f"record {self.number}: {reason}")

    def raw(self, field: str) -> Any:
        return self.values.get(column_key(field))

    def get(self, field: str) -> str:
        """Return a field as text, which is empty if the field is blank or absent."""
        return self.as_text(field, self.raw(field))

    def need(self, field: str) -> str:
        if text := self.get(field):
            return text
        raise self.problem(f"'{field}' is missing or blank; fill it in, or remove the record")

    def as_text(self, field: str, value: object) -> str:
        if isinstance(value, list | dict):
            raise self.problem(f"'{field}' is a list or an object; write it as text")
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        # VQA-RAD writes NULL, and pandas NaN. "None" and "NA" can be answers.
        if value in (None, "NULL") or value != value:
            return ""
        if len(str(value)) > limits.MAX_REPORT_BYTES:
            raise self.problem(f"'{field}' {limits.over(limits.MAX_REPORT_BYTES)}; shorten it")
        text = re.sub("[\x00-\x08\x0e-\x1b\u200b\ufeff]", "", str(value))
        # JSON can hold half a character, which Parquet would refuse.
        return " ".join(text.encode(errors="replace").decode().split())


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        place = f"line {error.lineno}: " if isinstance(error, json.JSONDecodeError) else ""
        raise BadInputError(path, f"{place}is not valid JSON; download it again") from None


def read_records(path: Path, fields: Sequence[str]) -> Iterator[Record]:
    return as_records(path, read_json(path), fields)


def as_records(path: Path, content: object, fields: Sequence[str]) -> Iterator[Record]:
    """Yield a list's records. The whole file is refused if no record has a required field."""
    if not isinstance(content, list):
        raise BadInputError(path, "is not a JSON list of questions; download it again")
    objects = [values if isinstance(values, dict) else {} for values in content]
    known = {column_key(name) for values in objects for name in values}
    for field in (field for field in fields if objects and column_key(field) not in known):
        raise BadInputError(path, f"no record has the field '{field}'; use the set's own file")
    for number, values in enumerate(objects, start=1):
        yield Record(path, number, {column_key(name): value for name, value in values.items()})


def read_lines(path: Path, rejects: list[Reject]) -> Iterator[Record]:
    """Read JSON Lines. A damaged line is rejected, and the others are kept."""
    # Not `splitlines`, which also splits at marks that JSON leaves bare in a text.
    for number, line in enumerate(re.split(r"\r\n|[\r\n]", read_text(path)), start=1):
        try:
            values = json.loads(line) if line.strip() else None
            if values is not None:
                yield Record(
                    path, number, {column_key(key): value for key, value in values.items()}
                )
        except (ValueError, RecursionError, AttributeError):
            reason = f"line {number}: is not a JSON object; download the file again"
            rejects.append(Reject(str(path), reason))


def has_field(path: Path, field: str) -> bool:
    """Tell whether the start of a JSON file names a field, without reading all of it."""
    with suppress(OSError):
        if path.suffix.lower() in (".json", ".jsonl"):
            with path.open("rb") as file:
                return f'"{field}"'.encode() in file.read(_HEAD_BYTES).replace(b"\0", b"")
    return False
