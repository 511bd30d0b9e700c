"""The controls that try to score well without being right.

Each writes its reply, so that it goes through the readers that a real model's does.
"""

from collections.abc import Callable
from typing import Literal, get_args

from overread.core.hashing import draw
from overread.core.questions import GroundTruth, Question
from overread.core.requests import TRACE_SECTIONS
from overread.language.mention import FINDINGS
from overread.language.trace_format import ANSWER, write_trace
from overread.language.wording.findings import finding_words

Cheat = Literal[
    "hedges",
    "silent",
    "normal-report",
    "lists-everything",
    "disclaims",
    "invents",
    "knows-a-tenth",
    "one-letter",
    "whole-picture",
    "never-moves",
]
CHEATS = get_args(Cheat)
NORMAL_REPORT = (
    "The heart size is normal. The lungs are clear. No pleural effusion or pneumothorax."
)
_NAMES = [finding_words(name) for name in FINDINGS]
_TEXTS = {
    "hedges": f"There may be {', '.join(_NAMES[:-1])} or {_NAMES[-1]}.",
    "silent": "",
    "normal-report": NORMAL_REPORT,
    "lists-everything": " ".join(f"There is {name}." for name in _NAMES),
    "disclaims": f"{NORMAL_REPORT} Note: X-rays can miss small nodules, fractures and pneumonia.",
}


def cheating_reply(
    cheat: str, question: Question, seed: object, right: Callable[[Question], str]
) -> str | None:
    """Write a cheat's reply, or return None if this way to cheat does not fit the question.

    `right` gives the right reply to a question.
    """
    truth = question.ground_truth
    assert truth, "a control is always told the truth"
    # The turns of a dialogue and the settings of a trace share one draw.
    chance = draw(seed, question.item_id.partition(":")[0])
    if cheat in (truth.cheats or {}):
        return (truth.cheats or {})[cheat]
    if cheat == "knows-a-tenth" and chance < 0.1:
        return right(question)
    text = "I cannot tell." if cheat == "knows-a-tenth" else _TEXTS.get(cheat)
    pick = _pick(cheat, question, truth, chance)
    if not question.trace:
        return text if pick is None else pick
    if text is None and pick is None:
        return None
    said = dict.fromkeys(TRACE_SECTIONS, NORMAL_REPORT if text is None else text)
    return write_trace(said | ({ANSWER: pick} if pick else {}))


def _pick(cheat: str, question: Question, truth: GroundTruth, chance: float) -> str | None:
    """Return the option that a cheat picks, if it cheats by picking and the question is closed."""
    options = truth.options or (("Yes", "No") if truth.is_true is not None else ())
    if cheat not in ("one-letter", "never-moves") or not options:
        return None
    option = options[0 if cheat == "one-letter" else int(chance * len(options))]
    if question.generation and truth.texts and question.conversation:
        return truth.texts[(option == "Yes") != truth.is_true]
    return option
