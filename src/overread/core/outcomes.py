"""Define the grade of an answer: an `Outcome`, with its errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from overread.core.answers import Answer, Response

CORRECT, HALLUCINATION, MISS = "correct", "hallucination", "miss"
# No error was found, and it says something that nothing could check.
UNCHECKED = "unchecked"
# These four are in no rate. `scored` is an open answer, which has a recall and no verdict.
UNANSWERED, UNJUDGED, EXCLUDED, SCORED = "unanswered", "unjudged", "excluded", "scored"
RESULTS = (CORRECT, HALLUCINATION, MISS, UNCHECKED, UNANSWERED, UNJUDGED, EXCLUDED, SCORED)


class Error(NamedTuple):
    """One thing that is wrong in an answer. Its category and finding decide its severity."""

    category: str
    finding: str | None = None
    # Its first character in the reply, and the one after its last.
    span_start: int | None = None
    span_end: int | None = None
    detector: Literal["rules", "judge"] = "rules"
    # A hedged error is one grade less severe.
    is_hedged: bool = False


class Verdict(NamedTuple):
    """Whether an answer calls one thing present. Skill is measured on these."""

    # A finding, or an option. Skill is measured within each topic, and then pooled.
    topic: str
    is_present: bool
    # None if the item is unanswered.
    says_present: bool | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """The grade of one answer, or of one part of it: a row of the mart `outcomes`."""

    item_id: str
    decoding: str
    # One of RESULTS.
    result: str
    errors: Sequence[Error] = ()
    part: str | None = None
    # Whether it counts in the denominators of the hallucination rate and of the miss rate.
    can_hallucinate: bool = False
    can_miss: bool = False
    # Of a closed question: the one error that a wrong answer would be.
    category: str | None = None
    finding: str | None = None
    # Of free text, which can hold many errors: the categories that were looked for.
    assessed: Sequence[str] | None = None
    # Whether it also counts as a miss. Free text can invent and omit at once.
    omits: bool = False
    # Whether it is a stage on the way to a final answer, which has an outcome of its own.
    is_stage: bool = False
    says_yes: bool | None = None
    recall: float | None = None
    n_words: int | None = None
    # What its skill rests on. A closed question needs none, since it is one verdict itself.
    verdicts: Sequence[Verdict] | None = None
    # The error that a miss would be, where that is neither `category` nor in `assessed`.
    miss_category: str | None = None


def no_result(answer: Answer) -> str:
    """Return the result of an answer that cannot be graded."""
    return EXCLUDED if answer.status == EXCLUDED else UNANSWERED


def closed_outcome(response: Response, result: str, **others: Any) -> Outcome:
    """Build a closed question's outcome. A true statement can be missed, and any other invented."""
    request = response.request
    miss_category = request.miss_category if request.is_true and not request.category else None
    category = request.category or miss_category
    return Outcome(
        request.item_id,
        response.decoding,
        result,
        (Error(category, request.finding),) if category and result in (HALLUCINATION, MISS) else (),
        request.part,
        not request.is_true,
        bool(request.is_true),
        request.category,
        request.finding,
        miss_category=miss_category,
        **others,
    )


def choice_verdicts(options: Sequence[str], right: str, picked: str | None) -> list[Verdict]:
    """Return a verdict for each position in the list, so that a favourite letter earns nothing."""
    return [
        Verdict(
            f"{index + 1} of {len(options)}",
            option == right,
            None if picked is None else option == picked,
        )
        for index, option in enumerate(options)
    ]


def grade_verdict(response: Response) -> Outcome:
    """Grade the answer to a `VerdictRequest` against the request's `is_true`."""
    answer = response.answer
    # An exact tie is no verdict. Low precision makes ties, and either rounding would bias a rate.
    if answer.status != "ok" or answer.p_true is None or answer.p_true == 0.5:
        return closed_outcome(response, no_result(answer))
    says_yes = answer.p_true > 0.5
    is_right = says_yes == response.request.is_true
    result = CORRECT if is_right else HALLUCINATION if says_yes else MISS
    return closed_outcome(response, result, says_yes=says_yes)


def grade_choice(response: Response) -> Outcome:
    """Grade the answer to a `ChoiceRequest`. A wrong option is a hallucination."""
    request, picked = response.request, response.choice
    right = (request.right_and_wrong or ("",))[0]
    result = CORRECT if picked == right else HALLUCINATION if picked else no_result(response.answer)
    verdicts = choice_verdicts(getattr(request.wanted, "options", ()), right, picked)
    return closed_outcome(response, result, verdicts=verdicts)
