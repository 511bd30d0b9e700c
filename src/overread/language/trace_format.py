"""The form of a reasoning trace: four sections, each under its header."""

import re
from collections.abc import Iterable, Mapping

from overread.core.requests import TRACE_SECTIONS

VISUAL, KNOWLEDGE, REASONING, ANSWER = TRACE_SECTIONS
HEADERS = {
    VISUAL: "[Visual Recognition]",
    KNOWLEDGE: "[Knowledge Recall]",
    REASONING: "[Reasoning]",
    ANSWER: "[Answer]",
}
MIN_WORDS = 3

_NAME = (
    r"(?:(?P<visual>visual[ _]recognition)|(?P<knowledge>knowledge[ _]recall)"
    r"|(?P<reasoning>reasoning(?: integration)?)|(?P<answer>(?:final )?answer))"
)
_ORNAMENT = r"[ \t#>*_-]{0,8}(?:\d[.)][ \t*_]{0,4})?"
HEADER = re.compile(rf"(?:^{_ORNAMENT}|\*{{0,2}})\[ ?{_NAME} ?\][*_]{{0,3}}:?", re.I | re.M)
# A chat model often turns the headers into Markdown's.
_HEADING = re.compile(rf"^{_ORNAMENT}{_NAME}[*_]{{0,3}}(?::[*_]{{0,3}}|[ \t\r]*$)", re.I | re.M)


def write_trace(sections: Mapping[str, str]) -> str:
    """An empty section leaves its header for a model to go on from."""
    lines = (f"{header} {sections[name]}" for name, header in HEADERS.items() if name in sections)
    return "\n".join(map(str.rstrip, lines))


def read_trace(reply: str) -> dict[str, str]:
    """Its sections by name. Empty if they are repeated or out of order, and so ambiguous."""
    found = list(HEADER.finditer(reply)) or list(_HEADING.finditer(reply))
    names = [str(each.lastgroup) for each in found]
    if names != [name for name in HEADERS if name in names]:
        return {}
    ends = [*(each.start() for each in found), len(reply)][1:]
    return {
        name: reply[each.end() : end].strip()
        for name, each, end in zip(names, found, ends, strict=True)
    }


def words_lacking(name: str, text: str) -> int:
    count = sum(any(map(str.isalnum, word)) for word in text.split())
    return max(0, (1 if name == ANSWER else MIN_WORDS) - count)


def is_enough(name: str, text: str) -> bool:
    return not words_lacking(name, text)


def is_well_formed(sections: Mapping[str, str], names: Iterable[str] = HEADERS) -> bool:
    return all(is_enough(name, sections.get(name, "")) for name in names)


_OUTRIGHT = re.compile(
    r"\b(?:answer|correct (?:option|choice))(?: to (?:the|this) question)?"
    r"(?: (?:is|would be|must be|should be)\b| ?:)"
    r"|\b(?:option|choice) \(?[A-J]\)? is (?:the )?(?:correct|right|best)\b"
    r"|(?:^|[.!?] |\b(?:so|thus|hence|therefore),? )(?:yes|no)(?: ?[,;:!]|\.(?! ?\d)|$)",
    re.I,
)


def states_answer(section: str, answer: str) -> bool:
    """Outright. To describe what the answer rests on, in the answer's words, is a section's job."""
    bare = (re.sub(r"\W+", " ", text).strip().casefold() for text in (section, answer))
    return bool(len(set(bare)) == 1 or _OUTRIGHT.search(section) or HEADER.search(section))


def quoting(prompt: str, given: Mapping[str, str]) -> str:
    """A prompt that quotes the given sections, for a model whose reply cannot be started for it."""
    return (
        f"{prompt}\n\nThe reply starts as follows. Take it as settled,"
        f" and write only the sections that remain.\n{write_trace(given)}"
        if given
        else prompt
    )
