"""Read the severity policy, which rates each kind of error from 1 (minor) to 3 (dangerous)."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from overread.benchmarks.installed import with_built_in
from overread.benchmarks.spec import BenchmarkSpec
from overread.core.errors import BadInputError, suggest
from overread.core.requests import DENIED_FINDING
from overread.core.spreadsheets import plain, read_sheet
from overread.core.tables import Row
from overread.language.relations import all_findings


def default_policy(specs: Iterable[BenchmarkSpec]) -> list[Row]:
    """Merge the shared rows with each benchmark's. Where two differ, the first wins."""
    shared = csv.DictReader(Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines())
    policy: dict[tuple[str, str], Row] = {}
    for row in (*shared, *(row for spec in specs for row in spec.csv("severity.csv"))):
        policy.setdefault(
            (row["error_type"], row["finding"]), row | {"severity": int(row["severity"])}
        )
    return list(policy.values())


def read_severity_policy(
    path: Path, findings: list[str], specs: Sequence[BenchmarkSpec]
) -> list[Row]:
    """Read the user's policy, which must cover every category of `specs`. Raises BadInputError."""
    defaults = default_policy(with_built_in(spec.name for spec in specs))
    known_errors = {row["error_type"] for row in defaults}
    known_findings = {*findings, *all_findings(), *(row["finding"] for row in defaults)}
    policy: dict[tuple[str, str], int] = {}
    for row in read_sheet(path, ["error_type", "finding", "severity"]):
        error, finding = ("_".join(plain(row[name]).split()) for name in ("error_type", "finding"))
        for name, known in ((error, known_errors), (finding, known_findings)):
            if name not in known:
                raise row.problem(f"'{name}' is unknown; {suggest(name, known)}")
        if (severity := row.number("severity")) not in (1, 2, 3):
            raise row.problem(f"severity is '{row['severity']}'; write 1, 2 or 3")
        if policy.setdefault((error, finding), int(severity)) != severity:
            raise row.problem(f"{error} of {finding} has another row that differs; keep one")
    listed = {error for error, _ in policy}
    for default in defaults:
        # A file that is silent on free air, or on denials, has not said that they are harmless.
        error, finding = default["error_type"], default["finding"]
        is_further = finding in all_findings() and finding not in findings
        if (is_further and error in listed) or (error == DENIED_FINDING and error not in listed):
            policy.setdefault((error, finding), default["severity"])
    needed = (error for spec in specs for error in spec.categories)
    for error in (error for error in needed if (error, "any") not in policy):
        raise BadInputError(path, f"has no row for {error} of any finding; add '{error},any,2'")
    return [
        {"error_type": error, "finding": finding, "severity": severity}
        for (error, finding), severity in sorted(policy.items())
    ]
