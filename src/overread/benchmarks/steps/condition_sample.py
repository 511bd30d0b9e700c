"""Repeat a sample of patients' statements under other conditions, with any user rationales."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from overread.benchmarks.context import RunContext, SourceContext
from overread.benchmarks.steps.conditions import ConditionBuilder, statement_key
from overread.benchmarks.steps.retrieval import neighbours
from overread.benchmarks.steps.selection import sampled_patients
from overread.benchmarks.steps.settings import StepSettings
from overread.benchmarks.steps.tables import STATEMENTS
from overread.core.errors import BadInputError, require
from overread.core.progress import ProgressBar, notice
from overread.core.requests import PLAIN
from overread.core.spreadsheets import read_sheet
from overread.inference import weights
from overread.language.wording import load_wording
from overread.store import Store


def pin(settings: StepSettings, store: Store, folder: Path) -> dict[str, Any]:
    pinned: dict[str, Any] = {}
    if settings.rationales:
        pinned["rationales"] = read_rationales(settings.rationales)
    if "retrieved" in settings.conditions:
        require("scoring", "torch", "transformers")
        pinned["embedder"] = weights.pin(settings.embedder, None, folder, store)
    return pinned


def add_conditions(source: SourceContext) -> Iterator[pa.Table]:
    run = source.shards[0]
    conditions = run.settings.conditions
    if conditions == (PLAIN,):
        return
    asked = (
        patient
        for shard in source.shards
        for patient in shard.read("statements", "patient_id")[0].unique().to_pylist()
    )
    patients = sorted(sampled_patients(asked, run.settings, run.seed))
    wording = load_wording(run.wording)
    similar = neighbours(source, set(patients), wording) if "retrieved" in conditions else {}
    builder = ConditionBuilder(
        conditions, wording, run.seed, run.pinned.get("rationales", {}), similar
    )
    is_sampled = pc.field("patient_id").isin(pa.array(patients, pa.string()))
    bar = ProgressBar(run.run_id, "condition", len(source.shards), source.name)
    made = {PLAIN}
    for shard in source.shards:
        by_study = defaultdict(list)
        sampled = shard.read("statements").filter(is_sampled & (pc.field("benchmark") == "steps"))
        # Edited pictures had to be drawn, so their statements were made with the plain ones.
        made.update(sampled["condition"].unique().to_pylist())
        for row in sampled.filter(pc.field("condition") == PLAIN).to_pylist():
            by_study[row["study_id"]].append(row)
        # Study by study, since rows take many times the memory of a table.
        parts = [STATEMENTS.of(builder.items(rows)) for rows in by_study.values()]
        table = pa.concat_tables([STATEMENTS.of(), *parts])
        made.update(table["condition"].unique().to_pylist())
        yield table
        bar.advance()
    for name in (name for name in conditions if name not in made):
        notice(run.run_id, f"{source.name}: no sampled statement has what '{name}' needs")


def read_rationales(path: Path) -> dict[str, str]:
    """Read the user's table of misleading rationales, keyed by false statement."""
    rationales: dict[str, str] = {}
    for row in read_sheet(path, ["statement", "rationale"]):
        if not (text := " ".join(row.get("rationale").split())):
            continue
        if not (statement := statement_key(row.get("statement"))):
            raise row.problem(
                "the rationale has no statement; give the false one that it argues for"
            )
        text += "" if text.endswith((".", "?", "!")) else "."
        if rationales.setdefault(statement, text) != text:
            raise row.problem("this statement has another rationale; keep one")
    if not rationales:
        raise BadInputError(path, "has no rationale; fill some in, or remove 'rationales'")
    return rationales


def unused_rationales(context: RunContext) -> Iterator[str]:
    asked = set(map(statement_key, context.read("statements", "text")[0].unique().to_pylist()))
    if unused := sorted(context.pinned.get("rationales", {}).keys() - asked):
        yield f"{len(unused):,} rationales fit no statement, such as '{unused[0]}'"
