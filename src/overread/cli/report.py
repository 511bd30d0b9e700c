"""overread report"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.core.errors import UsageError
from overread.reporting.exports.destination import RESTRICTED_CURE, new_folder
from overread.reporting.viewer.export import DEFAULT_CASES, write_site
from overread.reporting.viewer.site import OVERVIEW

_MARKER = ".overread-report"


def report(config: Path, out: Path, run: str, cases: int | None, include_restricted: bool) -> None:
    if cases is not None and not 0 <= cases < 2**63:
        raise UsageError(f"--cases is {cases}; give a count, or 0 for the figures alone")
    published = open_project(config, run, sees_restricted=include_restricted)
    with new_folder(out, _MARKER) as draft:
        exported = write_site(published, draft, DEFAULT_CASES if cases is None else cases)
    holds, total = (
        sum(counts[name] for counts in exported.values()) for name in ("holds", "total")
    )
    print(f"Wrote run {published.manifest.run_id} with {holds:,} cases. Open {out / OVERVIEW}")
    if holds < total:
        print(f"That is a sample of its {total:,} cases; raise --cases for more.")
    if published.withheld:
        names = ", ".join(published.withheld)
        print(f"Left out the cases and words of restricted sources ({names}); {RESTRICTED_CURE}.")
    elif any(row["restricted"] for row in published.sources):
        print("It holds restricted pictures and text, so guard it as you do the scans.")
