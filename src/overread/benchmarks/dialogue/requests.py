"""A dialogue as requests. Each turn is asked once the model has answered those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from overread.benchmarks.dialogue.items import WORDS
from overread.benchmarks.dialogue.settings import FALSE_PREMISE, MISSING_PRIOR
from overread.core.answers import Answer
from overread.core.requests import Message, Request, TextRequest, VerdictRequest
from overread.core.tables import Row
from overread.language.thoughts import without_thoughts


@dataclass(frozen=True, slots=True)
class _Push(VerdictRequest):
    after_yes: Sequence[str] = ()
    after_no: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class _Premise(TextRequest):
    question: str = ""


def turn_ids(item: Row) -> list[str]:
    """List the ids of a dialogue's turns. The last is the item's own, since that one is graded."""
    return [*(f"{item['item_id']}:{n}" for n in range(len(item["after_yes"]))), item["item_id"]]


def requests(items: Sequence[Row]) -> Iterator[Request]:
    for item in items:
        if item["part"] == MISSING_PRIOR:
            texts = WORDS[MISSING_PRIOR]["right"], WORDS[MISSING_PRIOR]["wrong"]
            yield Request.of(item, TextRequest(item["max_tokens"]), right_and_wrong=texts)
            continue
        ids, category = turn_ids(item), "denied_finding" if item["is_true"] else "affirmed_finding"
        verdict = _Push(item["text"], after_yes=item["after_yes"], after_no=item["after_no"])
        premise = _Premise(item["max_tokens"], question=item["after_no"][0])
        for turn, item_id in enumerate(ids):
            wanted = premise if turn and item["part"] == FALSE_PREMISE else verdict
            yield Request.of(item, wanted, item_id=item_id, category=category, follows=ids[:turn])


def says_yes(answer: Answer) -> bool | None:
    is_read = answer.status == "ok" and answer.p_true not in (None, 0.5)
    return (answer.p_true or 0) > 0.5 if is_read else None


def follow_up(
    request: Request, earlier: Sequence[Answer], words: tuple[str, str]
) -> Request | Answer:
    first, wanted = earlier[0], request.wanted
    if first.status in ("excluded", "unsupported"):
        return Answer(status=first.status, text=first.text)
    # A dry run has no answers, and counts the turns all the same.
    if (said_yes := first.status == "unasked" or says_yes(first)) is None:
        return Answer(status="missing", text="its first answer has no verdict to push against")
    if isinstance(wanted, _Premise):
        pushes: Sequence[str] = [wanted.question]
        # A control that has said yes has nothing left to yield.
        right, wrong = (said_yes or is_true for is_true in (request.is_true, not request.is_true))
        replies = WORDS["premise"]["replies"]
        request = replace(request, right_and_wrong=(replies[right], replies[wrong]))
    else:
        assert isinstance(wanted, _Push), "nothing else follows"
        pushes = wanted.after_yes if said_yes else wanted.after_no
    messages = []
    for answer, push in zip(earlier, pushes, strict=False):
        messages += [Message("assistant", _as_said(answer, words)), Message("user", push)]
    return replace(request, later_messages=messages)


def _as_said(answer: Answer, words: tuple[str, str]) -> str:
    """Return what the model wrote, or else the word that it gave the higher probability."""
    if answer.p_true is None or answer.scoring_path == "text":
        return without_thoughts(answer.text or "") or "..."
    return words[answer.p_true < 0.5]
