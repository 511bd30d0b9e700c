"""The gate: nothing is scored unless every expectation holds."""

import tempfile
from pathlib import Path

from overread.errors import OverreadError
from overread.expectations.gate import run_gate
from overread.progress import Bar
from overread.stages.run import DATA_DOCS, Run
from overread.store import Shards
from overread.tables import make_table


def validate(run: Run) -> Shards:
    bar = Bar(run.run_id, "validate", 1)
    shards = run.benchmark_shards()
    tables = {name: run.store.read(name, keys) for name, keys in shards.items()}
    if not tables["statements"].num_rows:
        raise OverreadError("no statement could be balanced; add studies that differ from these")
    stored = filter(
        run.store.is_whole, set(tables["views"]["pictures_key"].drop_null().to_pylist())
    )
    tables["pictures"] = run.store.read("pictures", stored, ["view_id", "pixel_hash"])

    with tempfile.TemporaryDirectory() as folder:
        checks = run_gate(tables, run.run_id, Path(folder))
        for path in Path(folder).rglob("*"):
            if path.is_file():
                key = run.key(f"data_docs/{path.relative_to(folder).as_posix()}")
                run.store.blobs.put(key, path.read_bytes())
    if failed := [check for check in checks if not check["success"]]:
        names = ", ".join(f"{check['expectation']} on {check['subject']}" for check in failed)
        raise OverreadError(
            f"the gate failed, so nothing was scored: {names};"
            f" see {run.store.blobs.url(run.key(DATA_DOCS))}"
        )
    bar.advance()
    return run.store.write_tables(checks=make_table("checks", checks))
