"""Grade the reply to a question."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

from overread.benchmarks.context import RunContext
from overread.benchmarks.spec import Graded
from overread.benchmarks.vqa.items import choice_request
from overread.benchmarks.vqa.multiple_choice import MULTIPLE_CHOICE
from overread.benchmarks.vqa.published import Mark, marks
from overread.core.answers import Answer, Response
from overread.core.outcomes import Outcome, choice_verdicts, closed_outcome, no_result
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.language.answers import ABSTAINED, UNPARSEABLE
from overread.language.choices import read_option
from overread.language.sentences import words
from overread.language.synonyms import FILLERS, terms


def grade(responses: Sequence[Response], context: RunContext) -> Graded:
    questions = {row["item_id"]: row for row in context.rows("questions")}
    rows = [
        response.key | measure(questions[response.request.item_id], response.answer)
        for response in responses
    ]
    marked = [
        response.key | {"metric": metric, "value": value, "question_group": group}
        for response, row in zip(responses, rows, strict=True)
        for metric, value, group in _marks(
            questions[response.request.item_id], response.answer, row
        )
    ]
    asked = [questions[response.request.item_id] for response in responses]
    outcomes = list(map(_outcome, responses, asked, rows))
    return Graded(outcomes, {"vqa_grades": rows, "vqa_marks": marked})


def _marks(question: Row, answer: Answer, row: Row) -> Iterable[Mark]:
    if question["condition"] != PLAIN or answer.status in ("excluded", "unsupported"):
        return ()
    is_right = None if question["part"] == "open" else row["outcome"] == "correct"
    return marks(question, (answer.text or "") * (answer.status == "ok"), is_right)


def _outcome(response: Response, question: Row, row: Row) -> Outcome:
    is_read = response.request.part == "yes_no" and row.get("verdict") in ("yes", "no")
    says_yes = row["verdict"] == "yes" if is_read else None
    outcome = closed_outcome(
        response,
        row["outcome"],
        says_yes=says_yes,
        recall=row.get("synonym_recall"),
        n_words=row.get("n_words"),
    )
    if outcome.part in ("either_or", MULTIPLE_CHOICE):
        options, right = question["options"], question["answer"]
        picked = row["verdict"] if row.get("verdict") in options else None
        return replace(outcome, verdicts=choice_verdicts(options, right, picked))
    # An open answer has a recall and no verdict, so it is in no hallucination rate.
    return replace(outcome, can_hallucinate=False) if outcome.part == "open" else outcome


def measure(question: Row, answer: Answer) -> Row:
    """Return the columns of `vqa_grades`, except its key."""
    if answer.status != "ok":
        return {"outcome": no_result(answer)}
    length = {"n_words": len(words(reply := answer.text or ""))}
    if question["part"] != "open":
        return length | _closed(question, answer)
    if not length["n_words"]:
        return {**length, "outcome": "unanswered", "verdict": UNPARSEABLE}
    return {
        **length,
        "outcome": "scored",
        "recall": recall(question["answer"], reply),
        "synonym_recall": synonym_recall(question["answer"], reply),
    }


def _closed(question: Row, answer: Answer) -> Row:
    is_yes_no = question["part"] == "yes_no"
    verdict = read_option(choice_request(question), answer)
    if verdict in (ABSTAINED, UNPARSEABLE):
        outcome = "unanswered"
    elif verdict == question["answer"]:
        outcome = "correct"
    else:
        # To pick the wrong alternative is to affirm what is not so.
        outcome = "miss" if is_yes_no and verdict == "no" else "hallucination"
    return {"outcome": outcome, "verdict": verdict}


def recall(reference: str, reply: str) -> float:
    wanted, said = (set(words(unicodedata.normalize("NFKC", text))) for text in (reference, reply))
    return len(wanted & said) / len(wanted)


def synonym_recall(reference: str, reply: str) -> float:
    wanted = terms(reference) - FILLERS or terms(reference)
    return len(wanted & terms(reply)) / len(wanted)
