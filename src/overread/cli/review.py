"""overread review"""

from pathlib import Path
from typing import Any

from overread.benchmarks.runs import open_project
from overread.config.settings import load_settings
from overread.core.errors import BadInputError, UsageError
from overread.reporting.exports.review import export_review, import_review
from overread.store import open_store


def review(config: Path, action: str, **options: Any) -> None:
    (_export if action == "export" else _import)(config, **options)


def _export(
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


def _import(config: Path, file: Path, reviewer: str) -> None:
    if not reviewer.strip():
        raise UsageError("--reviewer is blank; give a name or initials")
    settings = load_settings(config)
    try:
        print(
            import_review(open_store(settings.store), settings.benchmarks, file, reviewer.strip())
        )
    except BadInputError as error:
        raise UsageError(f"{error} (nothing was imported)") from None
