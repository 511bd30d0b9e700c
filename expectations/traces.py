"""The trace benchmark's own expectations, and the columns that they judge."""

import json
from collections import Counter

import pyarrow.compute as pc
from great_expectations.expectations import ExpectColumnValuesToBeInSet

from overread.benchmarks.steps.wording import Wording
from overread.benchmarks.traces.grading import verdict_on
from overread.benchmarks.traces.knowledge import TABLE
from overread.expectations.checks import Checks, Tables
from overread.expectations.labels import Case, true_value
from overread.facts import join_facts
from overread.language import traces
from overread.language.traces import ANSWER, HEADERS, KNOWLEDGE, VISUAL
from overread.tables import TRACE_STAGES, Row


class ExpectGoldTracesToBeWellFormed(ExpectColumnValuesToBeInSet):
    description: str = "A gold trace has its four sections, and reads back as it was written."


class ExpectPremisesNotToStateTheAnswer(ExpectColumnValuesToBeInSet):
    description: str = "Neither the gold visual nor the gold knowledge section states the answer."


class ExpectAnswersToFollowFromTheFacts(ExpectColumnValuesToBeInSet):
    description: str = (
        "An answer is the one that the facts and the knowledge give, or its source's."
    )


class ExpectAnswersToBeBalanced(ExpectColumnValuesToBeInSet):
    description: str = "Within a source, a question of ours is answered yes as often as no."


class ExpectTheRulesToKnowRightFromWrong(ExpectColumnValuesToBeInSet):
    description: str = "The rules pass each gold section, and catch the error planted in its twin."


def of_gold_traces(tables: Tables, wording: Wording) -> Checks:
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
        read_back = traces.read_trace(traces.write_trace(sections))
        return traces.is_well_formed(sections) and read_back == sections

    def keeps_answer_back(row: Row) -> bool:
        premises = (row[name] or "" for name in (VISUAL, KNOWLEDGE))
        return not any(traces.states_answer(text, row[ANSWER] or "") for text in premises)

    def is_keyed(row: Row) -> bool:
        try:
            study = studies[row["study_id"]]
            if row["origin"] == "published":
                known = study.subjects[row["subject"]]
                return all(_same(known[name], row[name]) for name in HEADERS)
            case = Case(study, row["subject"], specifications[row["view_id"]], wording)
            return bool(_answer(row["topic"], case) == row[ANSWER])
        except (LookupError, AttributeError):
            return False

    def is_balanced(row: Row) -> bool:
        yes, no = (answers[*(row[key] for key in keys[:-1]), said] for said in ("Yes", "No"))
        return bool(row["origin"] == "published" or yes == no)

    def is_gradable(row: Row) -> bool:
        stages = [*TRACE_STAGES] * (row["judged_by"] == "rule") + [ANSWER] * bool(row["options"])
        wrong = {name: row[f"wrong_{name}"] for name in HEADERS}
        try:
            found = {
                tuple(verdict_on(row, s, each).outcome for each in (row, wrong)) for s in stages
            }
        except (LookupError, TypeError, ValueError):
            return False
        return found <= {("correct", "hallucination")}

    checks = (is_well_formed, keeps_answer_back, is_keyed, is_balanced, is_gradable)
    return {check.__name__: check for check in checks}


def _same(first: str, second: str) -> bool:
    return first.strip(" .!").casefold() == second.strip(" .!").casefold()


def _answer(topic: str, case: Case) -> str | None:
    """From the facts again, by the rules that check statements."""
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
