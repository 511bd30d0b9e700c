"""The user's own table of misleading rationales."""

from collections.abc import Iterator
from pathlib import Path

from overread.benchmarks.context import RunContext
from overread.benchmarks.steps.conditions import statement_key
from overread.core.errors import BadInputError
from overread.core.spreadsheets import read_sheet


def read_rationales(path: Path) -> dict[str, str]:
    """A rationale for each false statement that has one."""
    rationales: dict[str, str] = {}
    for row in read_sheet(path, ["statement", "rationale"]):
        if not (text := " ".join(row.get("rationale").split())):
            continue
        if not (statement := statement_key(row.get("statement"))):
            raise row.problem(
                "the rationale has no statement; give the false one that it argues for"
            )
        text += "" if text.endswith((".", "?", "!")) else "."
        if rationales.setdefault(statement, text) != text:
            raise row.problem("this statement has another rationale; keep one")
    if not rationales:
        raise BadInputError(path, "has no rationale; fill some in, or remove 'rationales'")
    return rationales


def unused_rationales(context: RunContext) -> Iterator[str]:
    asked = set(map(statement_key, context.read("statements", "text")[0].unique().to_pylist()))
    if unused := sorted(context.pinned.get("rationales", {}).keys() - asked):
        yield f"{len(unused):,} rationales fit no statement, such as '{unused[0]}'"
