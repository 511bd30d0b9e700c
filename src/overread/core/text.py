"""Decode and escape text as editors, spreadsheets and file systems hold it."""

import json
import re


def decode(data: bytes) -> str:
    """Read text with plain newlines, and raise UnicodeDecodeError for bytes that are not text."""
    try:
        text = data.decode(encoding := json.detect_encoding(data))
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise
        # Excel and Notepad save this as "ANSI". A detector would take some valid UTF-8 for it.
        text = data.decode("windows-1252")
    # Ctrl-Z is the end-of-file mark of old Windows tools.
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def printable(text: str) -> str:
    """Escape control characters, so that any file name is safe for a terminal or Parquet."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: repr(match[0])[1:-1], text)


def as_cell(cell: object) -> object:
    """Format a value for CSV, guarding text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{cell}"
    return str(cell).lower() if isinstance(cell, bool) else cell
