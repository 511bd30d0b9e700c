"""The commands that hand a run over: `export`, `catalog`, `database` and `review`."""

from pathlib import Path
from typing import Any

from overread.benchmarks.runs import open_project
from overread.cli.output import print_cautions
from overread.config.settings import load_settings
from overread.core.errors import BadInputError, UsageError
from overread.reporting.exports.catalog import catalog_page
from overread.reporting.exports.database import write_database
from overread.reporting.exports.dataset import write_dataset
from overread.reporting.exports.destination import (
    RESTRICTED_CURE,
    new_file,
    new_folder,
    shareable_studies,
)
from overread.reporting.exports.review import export_review, import_review
from overread.store import open_store
from overread.store.versions import LATEST


def export(
    config: Path, folder: Path, frozen: str | None, inline: bool, include_restricted: bool
) -> None:
    run = open_project(config, frozen or LATEST)
    print_cautions(run)
    if not run.store.read("views", run.manifest.tables["views"], ["view_id"]).num_rows:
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


def catalog(config: Path, file: Path, run: str) -> None:
    opened = open_project(config, run)
    with new_file(file) as draft:
        draft.write_bytes(catalog_page(opened))
    print(f"Wrote the catalog of run {opened.manifest.run_id}. Open {file}")


def database(config: Path, file: Path, run: str, include_restricted: bool) -> None:
    print_cautions(opened := open_project(config, run))
    with new_file(file) as draft:
        withheld = write_database(opened, draft, include_restricted)
    count = len(opened.manifest.tables)
    print(f"Wrote the {count} tables of run {opened.manifest.run_id} to {file}")
    if withheld:
        names = ", ".join(withheld)
        print(f"Of restricted sources ({names}) it has only counts and rates; {RESTRICTED_CURE}.")


def review(config: Path, action: str, **options: Any) -> None:
    (_export_sheet if action == "export" else _import_sheet)(config, **options)


def _export_sheet(
    config: Path, folder: Path, sample: int, include_restricted: bool, answers: bool
) -> None:
    if sample < 1:
        raise UsageError(f"--sample is {sample}; give 1 or more")
    run, seed = open_project(config), load_settings(config).seed
    rows, note = export_review(
        run, folder, sample, seed, answers=answers, restricted=include_restricted
    )
    print(
        f"Wrote {rows} to {folder}. Fill in index.html or review.csv, then do"
        f" 'overread review import FILE --reviewer NAME'.\n{note}".strip()
    )


def _import_sheet(config: Path, file: Path, reviewer: str) -> None:
    if not reviewer.strip():
        raise UsageError("--reviewer is blank; give a name or initials")
    settings = load_settings(config)
    try:
        print(
            import_review(open_store(settings.store), settings.benchmarks, file, reviewer.strip())
        )
    except BadInputError as error:
        raise UsageError(f"{error} (nothing was imported)") from None
