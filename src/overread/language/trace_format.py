"""Read and write a reasoning trace, which has four sections under fixed headers."""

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
    """Write sections under their headers. An empty one leaves a header for a model to continue."""
    lines = (f"{header} {sections[name]}" for name, header in HEADERS.items() if name in sections)
    return "\n".join(map(str.rstrip, lines))


def read_trace(reply: str) -> dict[str, str]:
    """Return a trace's sections by name, or nothing if they are repeated or out of order."""
    headers = list(HEADER.finditer(reply)) or list(_HEADING.finditer(reply))
    names = [str(header.lastgroup) for header in headers]
    if names != [name for name in HEADERS if name in names]:
        return {}
    ends = [*(header.start() for header in headers), len(reply)][1:]
    return {
        name: reply[header.end() : end].strip()
        for name, header, end in zip(names, headers, ends, strict=True)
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
    """Tell whether a section gives the answer outright.

    Using the answer's words to describe the evidence does not count: that is a section's job.
    """
    bare = (re.sub(r"\W+", " ", text).strip().casefold() for text in (section, answer))
    return bool(len(set(bare)) == 1 or _OUTRIGHT.search(section) or HEADER.search(section))


def quoting(prompt: str, given: Mapping[str, str]) -> str:
    """Quote the given sections in the prompt, for a model whose reply cannot be prefilled."""
    return (
        f"{prompt}\n\nThe reply starts as follows. Take it as settled,"
        f" and write only the sections that remain.\n{write_trace(given)}"
        if given
        else prompt
    )
