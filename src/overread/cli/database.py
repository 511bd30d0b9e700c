"""overread database"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.cli.output import print_cautions
from overread.reporting.exports.database import write_database
from overread.reporting.exports.destination import RESTRICTED_CURE, new_file


def database(config: Path, file: Path, run: str, include_restricted: bool) -> None:
    print_cautions(opened := open_project(config, run))
    with new_file(file) as draft:
        withheld = write_database(opened, draft, include_restricted)
    count = len(opened.manifest.tables) + len(opened.derived)
    print(f"Wrote the {count} tables of run {opened.manifest.run_id} to {file}")
    if withheld:
        names = ", ".join(withheld)
        print(f"Of restricted sources ({names}) it has only counts and rates; {RESTRICTED_CURE}.")
