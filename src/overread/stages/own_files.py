"""The user's tables of rationales and severities, read once at a run's start."""

from collections.abc import Collection
from pathlib import Path

from overread.benchmarks.steps.conditions import statement_key
from overread.errors import BadInputError, suggest
from overread.sheets import plain, read_sheet
from overread.tables import ERROR_TYPES, REPORT_CATEGORIES, TRACE_CATEGORIES, VQA_CATEGORIES, Row

_ERRORS_OF = {
    "steps": [name for names in ERROR_TYPES.values() for name in names],
    "reports": list(REPORT_CATEGORIES),
    "vqa": list(VQA_CATEGORIES),
    "traces": list(TRACE_CATEGORIES),
}
_ERRORS = [name for names in _ERRORS_OF.values() for name in names]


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


def read_severity_policy(
    path: Path, findings: list[str], benchmarks: Collection[str] = ("steps",)
) -> list[Row]:
    policy: dict[tuple[str, str], int] = {}
    for row in read_sheet(path, ["error_type", "finding", "severity"]):
        error, finding = ("_".join(plain(row[name]).split()) for name in ("error_type", "finding"))
        for name, known in ((error, _ERRORS), (finding, [*findings, "lesion", "any"])):
            if name not in known:
                raise row.problem(f"'{name}' is unknown; {suggest(name, known)}")
        if (severity := row.number("severity")) not in (1, 2, 3):
            raise row.problem(f"severity is '{row['severity']}'; write 1, 2 or 3")
        if policy.setdefault((error, finding), int(severity)) != severity:
            raise row.problem(f"{error} of {finding} has another row that differs; keep one")
    needed = (error for name in benchmarks for error in _ERRORS_OF.get(name, ()))
    for error in (error for error in needed if (error, "any") not in policy):
        raise BadInputError(path, f"has no row for {error} of any finding; add '{error},any,2'")
    return [
        {"error_type": error, "finding": finding, "severity": severity}
        for (error, finding), severity in sorted(policy.items())
    ]
