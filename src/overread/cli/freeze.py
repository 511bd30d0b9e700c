"""overread freeze"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.cli.output import print_cautions
from overread.pipeline.compare.versions import freeze_run
from overread.pipeline.version_names import note_versions


def freeze(config: Path, name: str) -> None:
    print_cautions(run := open_project(config))
    version = freeze_run(run, name)
    note_versions(config, run.store)
    print(
        f"Froze version {version.benchmark_version}, {version.n_items:,} items, as '{name}'."
        f" Score models on it with 'overread run --frozen {name}'."
    )
