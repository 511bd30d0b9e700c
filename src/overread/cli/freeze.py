"""overread freeze"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.reporting.comparison.versions import freeze_run


def freeze(config: Path, name: str) -> None:
    version = freeze_run(open_project(config), name)
    print(
        f"Froze version {version.benchmark_version}, {version.n_items:,} items, as '{name}'."
        f" Score models on it with 'overread run --frozen {name}'."
    )
