"""Report a table's unused columns, and match ids that a spreadsheet has changed."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from overread.core.spreadsheets import column_key, plain

LOST_ZEROS = "ids in the table have lost their leading zeros, and are matched without them"


def other_columns(header: Sequence[str], known: Iterable[str]) -> list[str]:
    keys = set(map(column_key, known))
    return [name for name in header if column_key(name) not in keys]


def as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def unused_note(table: Path, unused: Sequence[str], to_map: str) -> list[str]:
    if not unused:
        return []
    fact_name = re.sub(r"[^a-z0-9]+", "_", plain(unused[0])).strip("_")
    return [
        f"these columns of {table.name} are not used: {', '.join(map(as_toml, unused))}; to use"
        f" one, {to_map}, or keep it with own_facts = {as_toml([fact_name])}; to ignore them, set"
        f" ignore_columns = {as_toml(list(unused))}"
    ]


def without_zeros(ids: Iterable[str]) -> dict[str, str]:
    """Map each numeric id without its leading zeros to the id, unless two become the same."""
    numbers = {original: original.lstrip("0") or "0" for original in ids if original.isdigit()}
    counts = Counter(numbers.values())
    return {number: original for original, number in numbers.items() if counts[number] == 1}
