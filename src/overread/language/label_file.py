"""Label each text of a JSON Lines file with the findings that it asserts, doubts or denies."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from overread.core import limits
from overread.core.errors import BadInputError, UsageError
from overread.core.spreadsheets import column_key, read_text
from overread.core.tables import Row
from overread.core.text import decode
from overread.language.labeller import load_labeller, statuses
from overread.language.mention import FINDINGS, STATUSES

_EXAMPLE = '{"id": 1, "text": "No pneumothorax."}'


def label_file(file: Path | None, checkpoint: Path | None) -> Iterator[Row]:
    """Yield one row of labels for each line of the file, or of standard input if there is none."""
    is_piped = file is None or str(file) == "-"
    # All is checked first, so that a bad line leaves no output that looks whole.
    records = list(
        _records("standard input", _piped())
        if file is None or is_piped
        else _records(file, read_text(file))
    )
    labeller = load_labeller(checkpoint)
    for name, text in records:
        by_finding = statuses(labeller(text))
        further = {key: by_finding.pop(key) for key in list(by_finding) if key not in FINDINGS}
        lists: Row = {
            status: [key for key in by_finding if by_finding[key] == status] for status in STATUSES
        }
        yield {"id": name, **lists, **({"further": further} if further else {})}


def _piped() -> str:
    if sys.stdin.isatty():
        raise UsageError(f"label has no input; name a file, or pipe in lines such as {_EXAMPLE}")
    data = sys.stdin.buffer.read(limits.MAX_TABLE_BYTES + 1)
    limits.check_bytes("standard input", len(data), limits.MAX_TABLE_BYTES)
    try:
        return decode(data)
    except UnicodeDecodeError:
        raise BadInputError("standard input", "is not text; pipe in UTF-8 JSON Lines") from None


def _records(source: object, content: str) -> Iterator[tuple[object, str]]:
    """Yield each line's id and text.

    `read_sheet` would make every id a string, and an id must come back with the type it had.
    """
    for number, line in enumerate(content.split("\n"), start=1):
        # Files that were joined end to end keep their byte-order marks.
        if line := line.lstrip("\ufeff").strip():
            try:
                yield _record(line)
            except ValueError as error:
                raise BadInputError(
                    source, f"line {number}: {error}; write one object a line, such as {_EXAMPLE}"
                ) from None


def _record(line: str) -> tuple[object, str]:
    try:
        pairs = json.loads(line).items()
    except (ValueError, AttributeError, RecursionError):
        raise ValueError("is not a JSON object") from None
    record = {column_key(key): value for key, value in pairs} | dict(pairs)
    for key in ("id", "text"):
        if key not in record:
            raise ValueError(f"has no '{key}'")
    if not isinstance(record["text"], str):
        raise ValueError("'text' is not a string")
    if len(record["text"]) > limits.MAX_REPORT_BYTES:
        raise ValueError(f"'text' {limits.over(limits.MAX_REPORT_BYTES)}")
    if isinstance(record["id"], float) and not math.isfinite(record["id"]):
        raise ValueError("'id' is not a finite number")
    return record["id"], record["text"]
