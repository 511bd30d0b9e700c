"""Declare what the gate expects of the VQA benchmark, and compute the columns it checks."""

import re
from collections import Counter, defaultdict

import great_expectations.expectations as gxe
import pyarrow as pa
import pyarrow.compute as pc

from overread.benchmarks.vqa.grading import measure
from overread.benchmarks.vqa.items import control_replies
from overread.benchmarks.vqa.multiple_choice import MULTIPLE_CHOICE, ROTATED, with_options
from overread.benchmarks.vqa.settings import PARTS
from overread.core.answers import Answer
from overread.core.requests import BLIND, PLAIN
from overread.core.tables import Row
from overread.expectations.checks import Checks, Suite, Tables, holds, one_of, row_checks, unique
from overread.language.wording import Wording


def suites(tables: Tables, wording: Wording) -> dict[str, Suite]:
    expectations = [
        one_of("part", PARTS),
        one_of("condition", (PLAIN, BLIND, ROTATED)),
        unique("study_id", "prompt", "condition", "answer"),
        gxe.ExpectColumnValuesToBeBetween(column="max_tokens", min_value=1),
        holds(
            "questions_to_keep_their_facts",
            "A question and its reference are those of its source.",
            "keeps_facts",
        ),
        holds(
            "prompts_to_add_only_the_instruction",
            "A prompt is its question, and words that all the questions of its part share.",
            "is_stock",
        ),
        holds(
            "yes_or_no_to_follow_the_reference",
            "A question is yes-or-no just when its reference is, and is keyed by that. A letter"
            " follows its option round.",
            "is_keyed",
        ),
        holds(
            "the_grader_to_know_right_from_wrong",
            "A question's reference gets full marks, and its wrong answer does not.",
            "is_gradable",
        ),
    ]
    return {"questions": Suite(expectations, lambda table: row_checks(_checks(tables))(table))}


def _checks(tables: Tables) -> Checks:
    facts: dict[tuple[str, str], Row] = defaultdict(dict)
    wanted: pa.Table = tables["facts"].filter(pc.starts_with(pc.field("subject"), "question:"))
    for row in wanted.select(["study_id", "subject", "name", "text"]).to_pylist():
        facts[row["study_id"], row["subject"]][row["name"]] = row["text"]

    def keeps_facts(row: Row) -> bool:
        known = facts[row["study_id"], row["subject"]]
        return (row["question"], row["text"]) == (known.get("text"), known.get("answer"))

    def frames(row: Row) -> set[tuple[str, str, str]]:
        """Return the text before and after the question, wherever the prompt has it."""
        asked, prompt = with_options(row), row["prompt"]
        places = re.finditer(re.escape(asked), prompt)
        return {(row["part"], prompt[: match.start()], prompt[match.end() :]) for match in places}

    rows = tables["questions"].to_pylist()
    counts, sizes = (
        Counter(frame for row in rows for frame in frames(row)),
        Counter(row["part"] for row in rows),
    )

    def is_stock(row: Row) -> bool:
        return any(counts[frame] == sizes[row["part"]] for frame in frames(row))

    def is_keyed(row: Row) -> bool:
        if row["part"] == MULTIPLE_CHOICE:
            listed = dict(zip(row["options"], row["choices"], strict=False))
            return bool(listed.get(row["answer"]) == row["text"].partition(". ")[2])
        said = re.fullmatch(r"[\W_]*(yes|no)[\W_]*", (row["text"] or "").lower())
        if not said:
            return row["part"] != "yes_no" and row["is_true"] is None
        return (row["part"], row["answer"], row["is_true"]) == ("yes_no", said[1], said[1] == "yes")

    def is_gradable(row: Row) -> bool:
        try:
            right, wrong = (_marks(row, reply) for reply in control_replies(row))
        except (ArithmeticError, TypeError):
            return False
        return right == 1 and wrong is not None and wrong < 1

    checks = (keeps_facts, is_stock, is_keyed, is_gradable)
    return {check.__name__: check for check in checks}


def _marks(question: Row, reply: str) -> float | None:
    graded = measure(question, Answer(text=reply))
    by_outcome = {"correct": 1.0, "hallucination": 0.0, "miss": 0.0}
    return by_outcome.get(graded["outcome"], graded.get("recall"))
