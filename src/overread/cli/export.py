"""overread export"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.cli.output import print_cautions
from overread.core.errors import UsageError
from overread.reporting.exports.dataset import write_dataset
from overread.reporting.exports.destination import new_folder, shareable_studies
from overread.store.versions import LATEST


def export(
    config: Path, folder: Path, frozen: str | None, inline: bool, include_restricted: bool
) -> None:
    run = open_project(config, frozen or LATEST)
    print_cautions(run)
    if not run.store.read("views", run.manifest.tables.get("views", []), ["view_id"]).num_rows:
        raise UsageError(
            f"run {run.manifest.run_id} has no pictures, so no model could be asked its items;"
            " take its results from the CSV files beside its config, or with 'overread sql'"
        )
    studies, note = shareable_studies(run, include_restricted)
    with new_folder(folder) as draft:
        items, images = write_dataset(run, studies, draft, inline=inline)
    print(
        f"Wrote {items:,} items and {images:,} images of version {run.version} to"
        f" {folder}.\n{note}".strip()
    )
