"""overread versions"""

from pathlib import Path

from overread.benchmarks.runs import open_run
from overread.cli.output import print_result
from overread.config.settings import load_settings
from overread.core.errors import UsageError
from overread.reporting.comparison.versions import list_versions, version_changes
from overread.reporting.render.text import text_table
from overread.store import open_store
from overread.store.versions import frozen_versions


def versions(config: Path, old: str | None, new: str, items: bool, form: str) -> None:
    store = open_store(load_settings(config).store)
    if old is None:
        if items or form != "table":
            raise UsageError("--items and --format go with a comparison; name a version")
        print(text_table(("name", "benchmark_version", "items", "run_id"), list_versions(store)))
        for each in (each for each in frozen_versions(store).values() if each.amended_at):
            print(f"'{each.name}' was amended on {each.amended_at}: a patient was forgotten.")
        return
    before, after = open_run(store, old), open_run(store, new)
    with version_changes(before, after, items=items) as ((kept, added, removed), result):
        if form == "table":
            print(
                f"From {old} ({before.version}) to {new} ({after.version}):"
                f" {kept:,} items kept, {added:,} added, {removed:,} removed.\n"
            )
        print_result(result, form)
