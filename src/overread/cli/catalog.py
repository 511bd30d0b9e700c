"""overread catalog"""

from pathlib import Path

from overread.config import load_settings
from overread.errors import require
from overread.exchange.outgoing import new_file
from overread.store import open_store
from overread.store.versions import manifest_of


def catalog(config: Path, file: Path, run: str) -> None:
    require("marts", "duckdb", "dbt_common")
    from overread.exchange.catalog import catalog_page

    store = open_store(load_settings(config).store)
    manifest = manifest_of(store, run)
    with new_file(file) as draft:
        draft.write_bytes(catalog_page(store, manifest))
    print(f"Wrote the catalog of run {manifest.run_id}. Open {file}")
