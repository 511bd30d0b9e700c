"""overread review"""

from collections import Counter
from pathlib import Path

from overread.config import load_settings
from overread.errors import BadInputError, UsageError, require
from overread.exchange.outgoing import new_folder, shareable_studies
from overread.store import open_store
from overread.store.reviews import add_verdicts


def review(config: Path, action: str, **options: object) -> None:
    require("marts", "duckdb")
    (_export if action == "export" else _import)(config, **options)  # type: ignore[arg-type]


def _export(config: Path, folder: Path, sample: int, include_restricted: bool) -> None:
    from overread.exchange.review_sheet import sample_pairs, write_sheet

    if sample < 1:
        raise UsageError(f"--sample is {sample}; give 1 or more")
    settings = load_settings(config)
    store = open_store(settings.store)
    studies, note = shareable_studies(store, store.published().tables, include_restricted)
    if not (pairs := sample_pairs(store, studies, sample, settings.seed)):
        raise UsageError(f"no statement is left to review. {note}".strip())
    with new_folder(folder) as draft:
        write_sheet(store, pairs, draft)
    print(
        f"Wrote {len(pairs):,} pairs to {folder}. Fill in index.html or review.csv, then do"
        f" 'overread review import FILE --reviewer NAME'.\n{note}".strip()
    )


def _import(config: Path, file: Path, reviewer: str) -> None:
    from overread.exchange.verdicts import read_verdicts

    if not reviewer.strip():
        raise UsageError("--reviewer is blank; give a name or initials")
    store = open_store(load_settings(config).store)
    try:
        verdicts, blank = read_verdicts(store, file, reviewer.strip())
    except BadInputError as error:
        raise UsageError(f"{error} (nothing was imported)") from None
    if not verdicts:
        raise UsageError(f"{file}: has no verdict; write accept or reject in its 'verdict' column")
    add_verdicts(store, verdicts)
    counts = Counter(row["verdict"] for row in verdicts)
    print(
        f"Imported {counts['accept']:,} accepted and {counts['reject']:,} rejected pairs;"
        f" {blank:,} have no verdict. The next run leaves out the rejected claims."
    )
