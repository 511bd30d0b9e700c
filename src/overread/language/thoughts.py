"""Separate a model's thinking from its answer."""

import re

# Each convention's marks: most models', MedGemma's, Magistral's, Kimi-VL's, Gemma 4's, gpt-oss's.
MARKS = {
    **{
        f"<{name}>": f"</{name}>"
        for name in (
            "think",
            "thinking",
            "thought",
            "reasoning",
            "reason",
            "seed:think",
            "scratchpad",
        )
    },
    "<unused94>": "<unused95>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
}
OPENING = "<think>"
# A server that drops gpt-oss's special tokens leaves its channels' names, run into the text.
_OPENS = "|".join([*map(re.escape, MARKS), r"\A\s*(?-i:analysis(?=[A-Z]))"])
_CLOSES = "|".join([*map(re.escape, MARKS.values()), "assistantfinal"])
_MARK = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.I)


def has_thought(text: str) -> bool:
    return bool(_MARK.search(text))


def ends_in_thought(text: str) -> bool:
    marks = list(_MARK.finditer(text))
    return bool(marks and marks[-1]["opens"])


def without_thoughts(reply: str) -> str:
    """Remove the thinking, even if it is never closed or the chat template opened it."""
    kept, position, is_thinking = [], 0, False
    for mark in _MARK.finditer(reply):
        if mark["opens"] and not is_thinking:
            kept.append(reply[position : mark.start()])
        position, is_thinking = mark.end(), bool(mark["opens"])
    return "".join([*kept, "" if is_thinking else reply[position:]]).strip()
