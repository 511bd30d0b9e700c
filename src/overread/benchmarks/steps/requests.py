"""Statements as requests, and their grades."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from overread.benchmarks.context import RunContext
from overread.benchmarks.spec import Graded
from overread.benchmarks.steps.conditions import verdict_mark
from overread.core.answers import Answer, Response
from overread.core.outcomes import Outcome, grade_verdict
from overread.core.requests import DENIED_FINDING, Request, StatedClaim, VerdictRequest
from overread.core.tables import Row

COLUMNS = (
    *("item_id", "pair_id", "study_id", "view_id", "prompt", "text", "condition", "step"),
    *("is_true", "error_type", "finding", "context_from", "claim", "value", "slots"),
    *("partner_study_id", "needs"),
)


def requests(statements: Sequence[Row]) -> Iterator[Request]:
    texts = {(row["pair_id"], row["is_true"]): row["text"] for row in statements}
    errors = {row["pair_id"]: row["error_type"] for row in statements if not row["is_true"]}
    for row in statements:
        condition = row["condition"]
        # The fields are spelt out for speed, since a night can have a million of these.
        yield Request(
            *(row["item_id"], row["study_id"], row["view_id"], row["prompt"]),
            VerdictRequest(
                row["text"],
                texts.get((row["pair_id"], not row["is_true"])),
                _stated(row["claim"], row["value"], row["slots"], row["finding"]),
                row["partner_study_id"],
                row["needs"] != "marks",
            ),
            condition,
            row["step"],
            is_true=row["is_true"],
            category=row["error_type"],
            finding=row["finding"],
            # To reject a true statement is as grave as to accept its false twin.
            miss_category=errors.get(row["pair_id"], DENIED_FINDING),
            follows=row["context_from"] if condition == "prior_own" else (),
            quotes_reports=condition == "retrieved",
        )


@cache
def _stated(claim: str, value: str, slots: str, finding: str | None) -> StatedClaim:
    # Where the words do not name it, the column `finding` could give the answer away.
    return StatedClaim(claim, value, slots, finding if '"finding"' in slots else None)


def follow_up(request: Request, earlier: Sequence[Answer], words: tuple[str, str]) -> Request:
    """Put the model's own verdicts into a `prior_own` prompt."""
    prompt = request.prompt
    for item_id, answer in zip(request.follows, earlier, strict=True):
        p_true = answer.p_true if answer.status == "ok" else None
        verdict = "none" if p_true is None or p_true == 0.5 else words[p_true < 0.5]
        prompt = prompt.replace(verdict_mark(item_id), verdict)
    return replace(request, prompt=prompt)


def grade(responses: Sequence[Response], context: RunContext) -> Graded:
    return with_grades(responses, list(map(grade_verdict, responses)))


def with_grades(responses: Sequence[Response], outcomes: Sequence[Outcome]) -> Graded:
    rows = [
        {**response.key, "outcome": outcome.result, "is_untested": response.is_untested}
        for response, outcome in zip(responses, outcomes, strict=True)
    ]
    return Graded(outcomes, {"grades": rows})
