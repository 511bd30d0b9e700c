"""Give the gate more columns for each statement, worked out again from the other tables."""

import json
from collections.abc import Iterator
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from overread.benchmarks.steps import context_checks
from overread.core.facts import join_facts
from overread.core.requests import EDITED
from overread.expectations.checks import Tables
from overread.expectations.claim_truth import ClaimEvidence, label, true_value
from overread.imaging.view import View
from overread.language.wording import Wording, with_context

_CLAIM_COLUMNS = (
    *("benchmark", "study_id", "view_id", "claim", "subject", "value"),
    *("template", "slots", "finding", "text", "prompt", "context", "condition"),
)
_ROWS_AT_ONCE = 40_000
_STUDIES_AT_ONCE = 25


def with_evidence(tables: Tables, wording: Wording, table: pa.Table) -> pa.Table:
    labels, worded = [], []
    for start in range(0, table.num_rows, _ROWS_AT_ONCE):
        for recomputed, is_worded in _judged(table.slice(start, _ROWS_AT_ONCE), tables, wording):
            labels.append(recomputed)
            worded.append(is_worded)
    unfair = pa.array(_unfair_items(tables, wording), pa.string())
    return (
        table.append_column("recomputed", pa.array(labels, pa.string()))
        .append_column("words_state_value", pa.array(worded, pa.bool_()))
        .append_column("context_is_fair", pc.invert(pc.is_in(table["item_id"], unfair)))
    )


def _judged(part: pa.Table, tables: Tables, wording: Wording) -> Iterator[tuple[str, bool]]:
    """Yield the label that the facts give each statement, and whether its words fit its columns."""
    is_wanted = pc.field("study_id").isin(part["study_id"].unique())
    rows, facts, views = (
        tables[name].filter(is_wanted).to_pylist() for name in ("studies", "facts", "views")
    )
    studies = {study.study_id: study for study in join_facts(rows, facts)}
    specifications = {(row["study_id"], row["view_id"]): row["specification"] for row in views}

    @cache
    def case(study_id: str, view_id: str, claim: str, subject: str) -> tuple[object, str]:
        study, view = studies[study_id], json.loads(specifications[study_id, view_id])
        preamble = wording.preamble(View(**view), study.facts.get("tracer"))
        return true_value(claim, ClaimEvidence(study, subject, view, wording)), preamble

    @cache
    def text(claim: str, name: str, value: str, slots: str, finding: str | None) -> str | None:
        template, words = wording.templates[claim], json.loads(slots)
        if "finding" in words and words["finding"] != wording.findings[finding or ""].words:
            return None
        number = int(name.removeprefix(f"{claim}."))
        return template.say(template.wordings[number - 1], template.value_of(value), words)

    for row in part.select(_CLAIM_COLUMNS).to_pylist():
        # An edited picture's statement is held against its plain one, which is checked here.
        if row["benchmark"] != "steps" or row["condition"] in EDITED:
            yield "unchecked", True
            continue
        try:
            truth, preamble = case(row["study_id"], row["view_id"], row["claim"], row["subject"])
            said = text(row["claim"], row["template"], row["value"], row["slots"], row["finding"])
            verdict = label(row["value"], truth, wording.templates[row["claim"]])  # type: ignore[arg-type]
        except (LookupError, ValueError, TypeError, AttributeError):
            yield "unknown", False
            continue
        is_about = not row["subject"].startswith("finding:") or row["subject"][8:] == row["finding"]
        prompt = with_context(f"{preamble}{said}", row["context"])
        is_worded = is_about and (said, prompt) == (row["text"], row["prompt"])
        yield {True: "true", False: "false", None: "unknown"}[verdict], is_worded


def _unfair_items(tables: Tables, wording: Wording) -> list[str]:
    statements = tables["statements"].select(context_checks.COLUMNS)
    is_varied = (pc.field("condition") != "plain") | pc.field("context").is_valid()
    wanted = statements.filter(is_varied)["study_id"].unique()
    statements = statements.filter(pc.field("study_id").isin(wanted))
    rows = tables["studies"].select(["study_id", "patient_id", "image_hash"]).to_pylist()
    studies = {row["study_id"]: row for row in rows}
    views = {row["view_id"]: row for row in tables["views"].to_pylist()} if len(wanted) else {}
    unfair: list[str] = []
    for start in range(0, len(wanted), _STUDIES_AT_ONCE):
        part = statements.filter(
            pc.field("study_id").isin(wanted[start : start + _STUDIES_AT_ONCE])
        )
        unfair += context_checks.unfair_items(part.to_pylist(), studies, views, wording)
    return unfair
