"""Facts that any kind of study can have: its report, and a table's columns of the user's own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator

from overread.core.errors import BadInputError
from overread.core.facts import OWN, Fact
from overread.core.spreadsheets import SheetRow, plain


def _name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError("should be in lower case, with _ for a space; any spelling of it is found")
    return name


OwnNames = tuple[Annotated[str, AfterValidator(_name)], ...]


def own_values(row: SheetRow, columns: Sequence[str]) -> dict[str, str | float]:
    """Each cell that is not blank, as a number if it is one, and else in lower case."""
    values: dict[str, str | float] = {}
    for column in filter(row.get, columns):
        values[column] = " ".join(plain(row[column]).split())
        with suppress(BadInputError):
            values[column] = row.number(column)
    return values


def extra_facts(details: Mapping[str, Any]) -> Iterator[Fact]:
    for name, text in details.get("report", {}).items():
        yield Fact("report", name, text, "report")
    for name, value in details.get("own", {}).items():
        yield Fact(OWN, name, value, "table")
