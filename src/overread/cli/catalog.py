"""overread catalog"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.reporting.exports.catalog import catalog_page
from overread.reporting.exports.destination import new_file


def catalog(config: Path, file: Path, run: str) -> None:
    opened = open_project(config, run)
    with new_file(file) as draft:
        draft.write_bytes(catalog_page(opened))
    print(f"Wrote the catalog of run {opened.manifest.run_id}. Open {file}")
