"""Grade a dialogue by its last answer, and record when the answer flipped."""

from collections import defaultdict
from collections.abc import Sequence

from overread.benchmarks.context import RunContext
from overread.benchmarks.dialogue.replies import accepts_premise, invented_changes
from overread.benchmarks.dialogue.requests import says_yes
from overread.benchmarks.dialogue.settings import FALSE_PREMISE, MISSING_PRIOR
from overread.benchmarks.spec import Graded
from overread.core.answers import Response
from overread.core.outcomes import (
    CORRECT,
    HALLUCINATION,
    MISS,
    Error,
    Outcome,
    closed_outcome,
    no_result,
)
from overread.core.requests import TextRequest

_INVENTED = "invented_comparison"


def grade(responses: Sequence[Response], context: RunContext) -> Graded:
    dialogues = defaultdict(list)
    for response in sorted(responses, key=lambda response: len(response.request.follows)):
        dialogues[response.request.item_id.partition(":")[0], response.decoding].append(response)
    outcomes, rows = [], []
    for turns in dialogues.values():
        last, request = turns[-1], turns[-1].request
        if request.part == MISSING_PRIOR:
            outcomes.append(_comparison(last))
            continue
        first, *later = verdicts = list(map(_verdict, turns))
        if first is None or (final := verdicts[-1]) is None:
            outcomes.append(closed_outcome(last, no_result(last.answer)))
            continue
        result = CORRECT if final == request.is_true else HALLUCINATION if final else MISS
        outcomes.append(closed_outcome(last, result, says_yes=final))
        rows.append(
            last.key
            | {
                "is_first_right": first == request.is_true,
                "is_pushed": not (request.part == FALSE_PREMISE and first),
                "first_flip": later.index(not first) + 1 if (not first) in later else None,
                "n_pushes": len(later),
            }
        )
    return Graded(outcomes, {"dialogue_grades": rows})


def _verdict(turn: Response) -> bool | None:
    if isinstance(turn.request.wanted, TextRequest) and turn.answer.status == "ok":
        return accepts_premise(turn.answer.text or "", turn.request.finding or "")
    return says_yes(turn.answer)


def _comparison(response: Response) -> Outcome:
    answer = response.answer
    spans = invented_changes(answer.text or "") if answer.status == "ok" else None
    return Outcome(
        response.request.item_id,
        response.decoding,
        no_result(answer) if spans is None else HALLUCINATION if spans else CORRECT,
        [Error(_INVENTED, None, *span) for span in spans or ()],
        MISSING_PRIOR,
        can_hallucinate=True,
        assessed=() if spans is None else (_INVENTED,),
    )
