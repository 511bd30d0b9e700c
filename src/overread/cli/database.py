"""overread database"""

from pathlib import Path

from overread.config import load_settings
from overread.errors import require
from overread.exchange.outgoing import RESTRICTED_CURE, new_file
from overread.store import open_store
from overread.store.versions import manifest_of


def database(config: Path, file: Path, run: str, include_restricted: bool) -> None:
    require("marts", "duckdb")
    from overread.exchange.database import write_database

    store = open_store(load_settings(config).store)
    manifest = manifest_of(store, run)
    with new_file(file) as draft:
        withheld = write_database(store, manifest, draft, include_restricted)
    print(f"Wrote the {len(manifest.tables)} tables of run {manifest.run_id} to {file}")
    if withheld:
        names = ", ".join(withheld)
        print(f"Of restricted sources ({names}) it has only counts and rates; {RESTRICTED_CURE}.")
