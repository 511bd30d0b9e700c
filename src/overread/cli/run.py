"""overread run"""

from pathlib import Path

from overread.config import load_config
from overread.launcher.once import run_once
from overread.stages.outcome import check_outcome
from overread.store import open_store


def run(config: Path, verbose: bool, frozen: str | None = None) -> None:
    project = load_config(config)
    run_id, notices = run_once(project, verbose=verbose, frozen=frozen)
    from overread.cli.summary import summary  # needs DuckDB, which run_once has checked for

    store = open_store(project.settings.store)
    print(summary(store, notices), flush=True)
    check_outcome(store, run_id)
