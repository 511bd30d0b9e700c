"""Holding a visual or knowledge section to the facts that its gold trace was made from."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from overread.benchmarks.traces.knowledge import TABLE, KnowledgeEntry
from overread.core.outcomes import CORRECT, HALLUCINATION, MISS
from overread.core.tables import Row
from overread.language.labeller import Mention, all_mentions, sentences
from overread.language.relations import implied_by, incidental_findings
from overread.language.rules import ruled_out
from overread.language.sentences import words

# As in the step benchmark, a measurement is false from half or double the true one.
_FALSE_BY = 2
_NUMBER = r"(?<![\w.,])(\d+(?:[.,]\d+)?)"
_LENGTH = re.compile(
    rf"{_NUMBER}(?: ?(?:x|\u00d7|by|-|\u2013|to) ?\d+(?:\.\d+)?){{0,2}}"
    r"[ -]?(mm|cm|millim|centim)\w*",
    re.I,
)
_UPTAKE = re.compile(rf"{_NUMBER}(?![\w%]|[.,]\d|-?F\b| ?(?:mm|cm|ml|%|millim|centim|min))", re.I)
_NAMES_UPTAKE = re.compile(r"\bSUV|uptake value|cut-?off|threshold", re.I)
_SIDE = re.compile(r"\b(left|right)\b", re.I)
_ON_THE_PAGE = re.compile(
    r"(?:[ -]hand)?(?: \w+)? of (?:the|this) (?:image|picture|film|frame|screen|x-ray|radiograph)",
    re.I,
)
_OF_THE_PAGE = re.compile(r"\b(?:image|picture|viewer|reader)(?:'s)?[ -]$", re.I)
_PART = re.compile(r"(?:(?!, |; | \(| (?:using|from|against|on|by) the ).)+")
_ASIDE = re.compile(r"\b(?:bar|scale|cut-?off|threshold|limit)\b", re.I)
_CLAUSE = re.compile(r"(?:(?!\b(?:and|while|whereas|but)\b)[^.;\n])+", re.I)
# To name more findings than this is to list them all, and to recall none.
_MOST_RECALLED = 8


class SectionGrade(NamedTuple):
    outcome: str
    # Of a hallucination, in its section.
    span: tuple[int, int] | tuple[None, None] = (None, None)


# Whether something that a section says is true, and where it stands.
_Said = tuple[bool, tuple[int, int]]


def judge_visual(gold: Row, text: str) -> SectionGrade:
    """Anything false is a hallucination. To leave out what the question needs is a miss."""
    entry, facts = TABLE[gold["topic"]], json.loads(gold["facts"])
    if entry.claim == "finding":
        return _described(entry.value, facts, text)
    if entry.claim == "box_side":
        clauses = (span for span in sentences(text) if _names_the_box(text, span))
        said = [
            (side == facts["value"], span) for each in clauses for side, span in _sides(text, each)
        ]
    else:
        # A lesion's other axes are shorter, and its other pixels fainter.
        numbers = sorted(_numbers(entry, text, _of_the_lesion(text)))[-1:]
        said = [(_is_near(number, facts["value"], entry.value), span) for number, span in numbers]
    return _first_false(said) or SectionGrade(CORRECT if said else MISS)


def judge_knowledge(gold: Row, text: str) -> SectionGrade:
    """It may recall more than is needed, which no fact of ours can check."""
    entry, seen = TABLE[gold["topic"]], set(words(gold["visual"]))
    # To repeat the description that it was given is to recall nothing.
    own = [span for span in sentences(text) if not set(words(text[slice(*span)])) <= seen]
    said: list[_Said]
    if entry.claim == "finding":
        named = (
            each for each in all_mentions(text) if each.status != "negative" and _in(each, own)
        )
        grave = [each for each in named if each.finding not in incidental_findings()]
        if len({each.finding for each in grave}) > _MOST_RECALLED:
            return SectionGrade(MISS)
        said = [(each.finding == entry.value, (each.start, each.end)) for each in grave]
    elif entry.claim == "box_side":
        clauses = (each.span() for span in own for each in _CLAUSE.finditer(text, *span))
        about = (span for span in clauses if re.search(entry.about, text[slice(*span)], re.I))
        said = [(side == entry.value, span) for each in about for side, span in _sides(text, each)]
    else:
        given = {number for number, _ in _numbers(entry, gold["visual"], sentences(gold["visual"]))}
        numbers = (each for each in _numbers(entry, text, own) if each[0] not in given)
        said = [(abs(number - entry.value) < 0.01, span) for number, span in numbers]
    if any(is_true for is_true, _ in said):
        return SectionGrade(CORRECT)
    return _first_false(said) or SectionGrade(MISS)


def _first_false(said: list[_Said]) -> SectionGrade | None:
    return next((SectionGrade(HALLUCINATION, span) for is_true, span in said if not is_true), None)


def _described(finding: str, facts: Row, text: str) -> SectionGrade:
    statuses, said, settled = facts["statuses"], list[_Said](), set()
    for each in all_mentions(text):
        if each.status == "uncertain" or (each.status == "negative" and each.is_partial):
            continue
        state = "present" if each.status == "positive" else "absent"
        sides = {each.side, facts["sides"].get(each.finding)}
        for name in {each.finding, *(implied_by([each.finding]) if state == "present" else ())}:
            if statuses.get(name) in ("present", "absent"):
                is_misplaced = state == "present" and sides == {"left", "right"}
                said.append((statuses[name] == state and not is_misplaced, (each.start, each.end)))
                settled.add(name)
    for span in sentences(text):
        for name in ruled_out(text[slice(*span)]) - settled:
            if statuses.get(name) in ("present", "absent"):
                said.append((statuses[name] == "absent", span))
    # A reader who describes a film need not list what it lacks.
    has_it = finding in settled or (statuses[finding] == "absent" and bool(said))
    return _first_false(said) or SectionGrade(CORRECT if has_it else MISS)


def _in(mention: Mention, spans: list[tuple[int, int]]) -> bool:
    return any(start <= mention.start < end for start, end in spans)


def _names_the_box(text: str, span: tuple[int, int]) -> bool:
    return bool(re.search(r"\b(?:box|square|rectangle|marked|highlight)", text[slice(*span)], re.I))


def _sides(text: str, span: tuple[int, int]) -> Iterator[tuple[str, tuple[int, int]]]:
    """The patient's. A picture is hung facing its reader, so its left is the patient's right."""
    for found in _SIDE.finditer(text, *span):
        before = text[max(0, found.start() - 12) : found.start()]
        is_mirrored = _ON_THE_PAGE.match(text, found.end()) or _OF_THE_PAGE.search(before)
        is_left = (found[1].lower() == "left") != bool(is_mirrored)
        if not re.search(r"\bnot (?:on |in )?(?:the )?$", before):
            yield "left" if is_left else "right", found.span()


def _of_the_lesion(text: str) -> list[tuple[int, int]]:
    """The clauses whose numbers are not those of a bar beside the lesion, or of a rule."""
    parts = (each.span() for span in sentences(text) for each in _PART.finditer(text, *span))
    return [span for span in parts if not _ASIDE.search(text, *span)]


def _numbers(
    entry: KnowledgeEntry, text: str, spans: list[tuple[int, int]]
) -> Iterator[tuple[float, tuple[int, int]]]:
    """Lengths in cm, or SUVs."""
    for span in spans:
        if entry.claim == "diameter":
            for found in _LENGTH.finditer(text, *span):
                longest = max(map(float, re.findall(r"\d+(?:\.\d+)?", found[0].replace(",", "."))))
                yield longest / (10 if found[2].lower().startswith("m") else 1), found.span()
        elif _NAMES_UPTAKE.search(text, *span):
            for found in _UPTAKE.finditer(text, *span):
                yield float(found[1].replace(",", ".")), found.span()


def _is_near(said: float, true: float, limit: float) -> bool:
    return true / _FALSE_BY < said < true * _FALSE_BY and (said > limit) == (true > limit)
