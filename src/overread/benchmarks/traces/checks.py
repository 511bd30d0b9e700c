"""Declare what the gate expects of the trace benchmark, and compute the columns it checks."""

import json
from collections import Counter

import great_expectations.expectations as gxe
import pyarrow.compute as pc

from overread.benchmarks.traces.gold import QUESTION
from overread.benchmarks.traces.grading import verdict_on
from overread.benchmarks.traces.knowledge import TABLE
from overread.core.facts import join_facts
from overread.core.requests import TRACE_STAGES
from overread.core.tables import Row
from overread.expectations.checks import Checks, Suite, Tables, holds, one_of, row_checks
from overread.expectations.claim_truth import ClaimEvidence, true_value
from overread.language import trace_format
from overread.language.trace_format import ANSWER, HEADERS, KNOWLEDGE, VISUAL
from overread.language.wording import Wording


def suites(tables: Tables, wording: Wording) -> dict[str, Suite]:
    expectations = [
        one_of("origin", ("facts", "published", QUESTION)),
        one_of("condition", ("plain", "blind")),
        one_of("judged_by", ("rule", "judge")),
        gxe.ExpectColumnValuesToBeBetween(column="max_tokens", min_value=1),
        holds(
            "gold_traces_to_be_well_formed",
            "A gold trace has its four sections, and reads back as it was written.",
            "is_well_formed",
        ),
        holds(
            "premises_not_to_state_the_answer",
            "Neither the gold visual nor the gold knowledge section states the answer.",
            "keeps_answer_back",
        ),
        holds(
            "answers_to_follow_from_the_facts",
            "An answer is the one that the facts and the knowledge give, or its source's.",
            "is_keyed",
        ),
        holds(
            "answers_to_be_balanced",
            "Within a source, a question of ours is answered yes as often as no.",
            "is_balanced",
        ),
        holds(
            "the_rules_to_know_right_from_wrong",
            "The rules pass each gold section, and catch the error planted in its twin.",
            "is_gradable",
        ),
    ]
    return {
        "gold_traces": Suite(
            expectations, lambda table: row_checks(_checks(tables, wording))(table)
        )
    }


def _checks(tables: Tables, wording: Wording) -> Checks:
    golds = tables["gold_traces"]
    is_asked = pc.field("study_id").isin(golds["study_id"].unique())
    rows, facts, views = (
        tables[name].filter(is_asked).to_pylist() for name in ("studies", "facts", "views")
    )
    studies = {study.study_id: study for study in join_facts(rows, facts)}
    specifications = {row["view_id"]: json.loads(row["specification"]) for row in views}
    keys = ["source", "condition", "topic", ANSWER]
    answers = Counter(tuple(row.values()) for row in golds.select(keys).to_pylist())

    def is_well_formed(row: Row) -> bool:
        sections = {name: row[name] or "" for name in HEADERS}
        read_back = trace_format.read_trace(trace_format.write_trace(sections))
        return trace_format.is_well_formed(sections) and read_back == sections

    def keeps_answer_back(row: Row) -> bool:
        premises = (row[name] or "" for name in (VISUAL, KNOWLEDGE))
        return row["origin"] == QUESTION or not any(
            trace_format.states_answer(text, row[ANSWER] or "") for text in premises
        )

    def is_keyed(row: Row) -> bool:
        try:
            study = studies[row["study_id"]]
            if row["origin"] == QUESTION:
                known = study.subjects[row["subject"]]
                return _same(known[ANSWER][0] if "choices" in known else known[ANSWER], row[ANSWER])
            if row["origin"] == "published":
                known = study.subjects[row["subject"]]
                return all(_same(known[name], row[name]) for name in HEADERS)
            case = ClaimEvidence(study, row["subject"], specifications[row["view_id"]], wording)
            return bool(_answer(row["topic"], case) == row[ANSWER])
        except (LookupError, AttributeError):
            return False

    def is_balanced(row: Row) -> bool:
        yes, no = (answers[*(row[key] for key in keys[:-1]), said] for said in ("Yes", "No"))
        return bool(row["origin"] != "facts" or yes == no)

    def is_gradable(row: Row) -> bool:
        stages = [*TRACE_STAGES] * (row["judged_by"] == "rule") + [ANSWER] * bool(row["options"])
        wrong = {name: row[f"wrong_{name}"] for name in HEADERS}
        try:
            outcomes = {
                tuple(verdict_on(row, stage, sections).outcome for sections in (row, wrong))
                for stage in stages
            }
        except (LookupError, TypeError, ValueError):
            return False
        return outcomes <= {("correct", "hallucination")}

    checks = (is_well_formed, keeps_answer_back, is_keyed, is_balanced, is_gradable)
    return {check.__name__: check for check in checks}


def _same(first: str, second: str) -> bool:
    return first.strip(" .!").casefold() == second.strip(" .!").casefold()


def _answer(topic: str, case: ClaimEvidence) -> str | None:
    """Work out the answer from the facts again, with the rules that check statements."""
    entry = TABLE[topic]
    truth = true_value(entry.claim, case)
    if entry.claim == "finding":
        return (
            {"present": "Yes", "absent": "No"}.get(str(truth)) if case.name == entry.value else None
        )
    if truth is None:
        return None
    return (
        "Yes" if (truth == entry.value if isinstance(truth, str) else truth > entry.value) else "No"
    )
