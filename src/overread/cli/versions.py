"""The commands `versions` and `freeze`."""

from pathlib import Path

from overread.benchmarks.runs import open_project, open_run
from overread.cli.output import print_cautions, print_result
from overread.config.settings import load_settings
from overread.core.errors import UsageError
from overread.pipeline.compare.versions import changed_items, freeze_run, item_counts, list_versions
from overread.pipeline.version_names import note_versions
from overread.reporting.render.text import text_table
from overread.store import open_store
from overread.store.versions import frozen_versions


def versions(config: Path, old: str | None, new: str, items: bool, form: str) -> None:
    store = open_store(load_settings(config).store)
    if old is None:
        if items or form != "table":
            raise UsageError("--items and --format go with a comparison; name a version")
        print(text_table(("name", "benchmark_version", "items", "run_id"), list_versions(store)))
        for name, version in frozen_versions(store).items():
            if version.amended_at:
                print(f"'{name}' was amended on {version.amended_at}: a patient was forgotten.")
        return
    before, after = open_run(store, old), open_run(store, new)
    if form == "table":
        counts = item_counts(before, after)
        kept, added, removed = (
            sum(row[name] for row in counts) for name in ("n_kept", "n_added", "n_removed")
        )
        print(
            f"From {old} ({before.version}) to {new} ({after.version}):"
            f" {kept:,} items kept, {added:,} added, {removed:,} removed.\n"
        )
    with changed_items(before, after, one_by_one=items) as result:
        print_result(result, form)


def freeze(config: Path, name: str) -> None:
    print_cautions(run := open_project(config))
    version = freeze_run(run, name)
    note_versions(config, run.store)
    print(
        f"Froze version {version.benchmark_version}, {version.n_items:,} items, as '{name}'."
        f" Score models on it with 'overread run --frozen {name}'."
    )
