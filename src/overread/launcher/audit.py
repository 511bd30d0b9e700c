"""An audit's folder: a store that every command can read, with each mart beside it as CSV."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from overread.benchmarks.context import RunContext
from overread.benchmarks.installed import tables_of
from overread.benchmarks.runs import open_run
from overread.core.errors import UsageError
from overread.core.schemas import CORE_TABLES
from overread.core.tables import Row
from overread.core.text import as_cell
from overread.marts.published import PublishedRun
from overread.pipeline.config import Config, load_config, parse_config
from overread.pipeline.dbt.marts import DECISION_MARTS, DECODER_MARTS, build_marts
from overread.pipeline.grading_hash import grading_hash
from overread.pipeline.judge import judge_responses
from overread.pipeline.plan.pinning import pin_judge, pin_settings, starting_tables
from overread.pipeline.run import new_run_id
from overread.pipeline.scoring.responses import GradeWriter, read_responses
from overread.store import Manifest, open_store

_MARKER = ".overread-audit"
# An audit has no pictures, and no identity for a model.
_NOT_BUILT = (DECODER_MARTS, *DECISION_MARTS, "coverage", "duplicate_images", "leaderboard")


def audit_config(path: Path | None, folder: Path, benchmark: str, changes: Row) -> Config:
    """The config for one benchmark. An earlier audit's folder may be used again."""
    is_ours = (folder / _MARKER).exists()
    if folder.exists() and not is_ours and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} already holds something else; name a new folder with --out")
    config = load_config(path) if path else parse_config("", Path("overread.toml").absolute())
    sections = config.sections | {benchmark: config.sections[benchmark].model_copy(update=changes)}
    return replace(
        config,
        settings=config.settings.model_copy(update={"benchmarks": (benchmark,), "criteria": ()}),
        sections=sections,
    )


def publish_audit(
    config: Config, rows: Mapping[str, list[Row]], folder: Path, saved_config: str
) -> PublishedRun:
    """Grade responses that were made elsewhere. `rows` has them, and the tables of their items."""
    (spec,), seed = config.benchmarks, config.settings.seed
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    text = f"# Written anew by each 'overread audit'.\nseed = {seed}\n{saved_config}"
    (folder / "overread.toml").write_text(text, encoding="utf-8")
    store = open_store(str(folder.resolve() / "store"), create=True)
    pinned = pin_settings(config, store, [spec])
    judge = pin_judge(config, store, sorted({row["source"] for row in rows["studies"]}))
    models = sorted({row["model"] for row in rows["responses"]})
    grading = {"grading": grading_hash(config, [spec], judge)}
    rows = {
        **rows,
        "models": [
            {"model": name, "kind": "recorded", "is_control": False, "status": "ok"} | grading
            for name in models
        ],
    }
    declared = CORE_TABLES | {table.name: table for table in spec.tables}
    tables = store.write_tables(**{name: declared[name].of(own) for name, own in rows.items()})
    tables |= {
        name: keys
        for name, keys in starting_tables(config, store, [spec], judge).items()
        if name in declared
    }
    own = (config.sections[spec.name], seed, pinned["wording"])
    context = RunContext(store, tables, *own, has_judge=bool(judge))
    for model in models:
        responses = read_responses(spec, context, tables["responses"], model)
        GradeWriter(store, model, tables).write(
            spec, responses, spec.grade(responses, context), "grade"
        )
    tables |= store.write_tables(**{table.name: table.of() for table in tables_of([spec], "judge")})
    tables |= judge_responses(store, config, judge, [(spec, context)]) if judge else {}
    inputs = {"graded": tables.pop(f"graded/{spec.name}"), **tables}
    marts = build_marts(store, inputs, [spec], pinned.get("severity_policy", []), _NOT_BUILT)
    store.publish(Manifest(new_run_id(), store.latest_run_id(), tables | marts, ""))
    for name, keys in marts.items():
        _write_csv(folder / f"{name}.csv", store.read(name, keys))
    return open_run(store)


def _write_csv(path: Path, table: pa.Table) -> None:
    # A cell would hold some fifty verdicts, which `report_findings` adds up.
    table = table.select([name for name in table.column_names if name != "verdicts"])
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(table.column_names)
        writer.writerows(
            (as_cell("|".join(cell) if isinstance(cell, list) else cell) for cell in row.values())
            for batch in table.to_batches(10_000)
            for row in batch.to_pylist()
        )
