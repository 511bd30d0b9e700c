"""A model's answer as the cache keeps it, and as a response reads it."""

import math

from overread.language.answers import ABSTAINED, UNPARSEABLE, parse_answer, without_thoughts
from overread.models import Answer, Backend
from overread.stages.tracing import read_reply
from overread.tables import Row


def failure(cause: str) -> Row:
    return {"status": "error", "text": cause}


def as_row(answer: Answer, scoring_path: str) -> Row:
    """A reply is kept as it was written, so that a better parser needs no model."""
    p_true, text = answer.p_true, answer.text
    if p_true is not None:
        if not math.isfinite(p_true):
            return failure('the logits are not numbers; try dtype = "float32"')
        if not 0 <= p_true <= 1:
            return failure(f"its back end gave p_true = {p_true:g}, which is no probability")
        text = "Yes" if p_true > 0.5 else "No" if p_true < 0.5 else None
    elif text is None:
        return failure("its back end gave neither a probability nor a reply")
    # A server can cut a character in half, which Parquet would refuse.
    text = text and text.encode(errors="replace").decode()
    return {**vars(answer), "text": text, "scoring_path": scoring_path}


def read(backend: Backend, item: Row, answer: Row) -> Row:
    """The response to an item."""
    response = {**item, **answer}
    if answer["status"] != "ok" or answer.get("p_true") is not None:
        return response
    if "given" in item:
        return response | read_reply(item, answer)
    if item.get("max_tokens"):
        text = without_thoughts(answer["text"])
        is_lost = answer.get("is_cut_off") and not text
        return response | ({"status": "cut_off"} if is_lost else {"text": text})
    yes, no = backend.verdict_words
    verdict = parse_answer(answer["text"], (yes, no))
    if verdict not in (ABSTAINED, UNPARSEABLE):
        return response | {"p_true": float(verdict == yes), "scoring_path": "text"}
    is_lost = verdict == UNPARSEABLE and answer.get("is_cut_off")
    return response | {"status": "cut_off" if is_lost else verdict, "scoring_path": "text"}
