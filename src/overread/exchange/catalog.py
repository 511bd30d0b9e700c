"""dbt's documentation site for a run. It holds the columns' names and types, and no row."""

import tempfile
from pathlib import Path
from shutil import copyfile, copytree

import duckdb
import yaml

from overread.exchange.descriptions import Description, descriptions
from overread.stages.dbt import MITIGATION, PROJECT, REPORTS, TRACES, VQA, run_dbt
from overread.store import Manifest, Store
from overread.store.query import create_views


def catalog_page(store: Store, run: Manifest) -> bytes:
    known = [each for name, each in descriptions().items() if name in run.tables]
    groups = {each.group for each in known if each.is_mart}
    with tempfile.TemporaryDirectory(prefix="overread-catalog-") as name:
        folder = Path(name)
        with duckdb.connect(folder / "marts.duckdb") as connection:
            for schema, is_mart in (("main", True), ("store", False)):
                # The last shard has the columns of today.
                shards = {t.name: run.tables[t.name][-1:] for t in known if t.is_mart == is_mart}
                create_views(connection, store, shards, schema)
        source = copytree(PROJECT, folder / "source", copy_function=copyfile)
        _describe_sources(source, [each for each in known if not each.is_mart])
        run_dbt(
            folder,
            *("docs", "generate", "--static"),
            source=source,
            reports=REPORTS in groups,
            vqa=VQA in groups,
            traces=TRACES in groups,
            mitigation=MITIGATION in groups,
        )
        return (folder / "project/target/static_index.html").read_bytes()


def _describe_sources(project: Path, tables: list[Description]) -> None:
    """Their columns are defined in tables.py. Those that no mart reads join the source `store`."""
    entries = {
        each.name: {
            "name": each.name,
            "description": each.grain,
            "columns": [{"name": name, "description": doc} for name, doc in each.columns.items()],
        }
        for each in tables
    }
    # The deepest first, so that `store` is last.
    for path in sorted(project.rglob("sources.yml"), key=lambda path: -len(path.parts)):
        (source,) = yaml.safe_load(path.read_bytes())["sources"]
        source["tables"] = [entries.pop(each["name"], each) for each in source["tables"]]
        if source["name"] == "store":
            source["tables"] += entries.values()
        path.write_text(yaml.safe_dump({"sources": [source]}))
