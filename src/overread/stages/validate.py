"""The gate: nothing is scored unless every expectation holds."""

import gc
import json
import tempfile
from pathlib import Path

import pyarrow as pa

from overread.benchmarks.steps.conditions import statement_key
from overread.benchmarks.steps.wording import load_wording
from overread.errors import OverreadError
from overread.expectations.checks import Tables
from overread.expectations.gate import run_gate
from overread.progress import Bar, notice
from overread.stages.run import DATA_DOCS, Run
from overread.store import Shards
from overread.store.pictures import picture_index


def validate(run: Run) -> Shards:
    try:
        return _validate(run)
    finally:
        # Great Expectations keeps its tables in reference cycles, and later stages need the room.
        gc.collect()
        pa.default_memory_pool().release_unused()


def _validate(run: Run) -> Shards:
    bar = Bar(run.run_id, "validate", 1)
    shards = run.benchmark_shards()
    tables = {name: run.store.read(name, keys) for name, keys in shards.items()}
    if run.has_reports and not tables["queries"].num_rows:
        raise OverreadError(
            "no query could be made: 'reports' needs frontal chest films with labels or a report"
        )
    if run.has_vqa and not tables["questions"].num_rows:
        raise OverreadError(
            "no question could be made: 'vqa' needs a source of kind vqa-rad, slake or"
            " mimic-cxr-vqa, with questions of the 'parts' under [vqa]"
        )
    if run.has_traces and not tables["gold_traces"].num_rows:
        raise OverreadError(
            "no trace could be made: 'traces' needs a source of kind clinhallu, or studies on which"
            " one question is answered both yes and no; add studies that differ from these"
        )
    if (
        set(run.config.settings.benchmarks) - {"reports", "vqa", "traces"}
        and not tables["statements"].num_rows
    ):
        cure = "add studies that differ from these, or choose other views"
        fitting = sorted({source.benchmark for source in run.config.sources.values()})
        if "steps" not in fitting:
            cure = f"these sources hold only questions, so set benchmarks = {json.dumps(fitting)}"
        raise OverreadError(f"no statement could be made; {cure}")
    keys = tables["views"]["pictures_key"].drop_null().unique().to_pylist()
    drawn = [view_id for key in keys for view_id in picture_index(run.store, key)]
    tables["pictures"] = pa.table({"view_id": pa.array(drawn, pa.string())})

    with tempfile.TemporaryDirectory() as folder:
        results = run_gate(tables, load_wording(run.plan.wording), run.run_id, Path(folder))
        for path in Path(folder).rglob("*"):
            if path.is_file():
                key = run.key(f"data_docs/{path.relative_to(folder).as_posix()}")
                run.store.blobs.put(key, path.read_bytes())
    if failed := [check for check in results["checks"].to_pylist() if not check["success"]]:
        names = ", ".join(f"{check['expectation']} on {check['subject']}" for check in failed)
        raise OverreadError(
            f"the gate failed, so nothing was scored: {names}{_cure(tables)};"
            f" see {run.store.blobs.url(run.key(DATA_DOCS))}"
        )
    asked = set(map(statement_key, tables["statements"]["text"].unique().to_pylist()))
    if unused := sorted(run.plan.rationales.keys() - asked):
        notice(run.run_id, f"{len(unused):,} rationales fit no statement, such as '{unused[0]}'")
    bar.advance()
    return run.store.write_tables(**results)


def _cure(tables: Tables) -> str:
    """The one failure that a user's own table can cause."""
    splits = (
        tables["splits"].group_by("patient_id", use_threads=False).aggregate([("split", "list")])
    )
    shared = [row for row in splits.to_pylist() if len(row["split_list"]) > 1]
    if not shared:
        return ""
    first = f"{shared[0]['patient_id']} in {' and '.join(shared[0]['split_list'])}"
    return (
        f" ({len(shared):,} patients are in two splits, such as {first}: give each one split, or"
        " leave them out with 'patients')"
    )
