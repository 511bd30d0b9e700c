"""Check a visual or knowledge section against the facts that its gold trace was made from."""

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
    """Grade a description: a falsehood is a hallucination, and omitting what is needed a miss."""
    entry, facts = TABLE[gold["topic"]], json.loads(gold["facts"])
    if entry.claim == "finding":
        return _described(entry.value, facts, text)
    if entry.claim == "box_side":
        clauses = (span for span in sentences(text) if _names_the_box(text, span))
        said = [
            (side == facts["value"], span)
            for clause in clauses
            for side, span in _sides(text, clause)
        ]
    else:
        # A lesion's other axes are shorter, and its other pixels fainter.
        numbers = sorted(_numbers(entry, text, _of_the_lesion(text)))[-1:]
        said = [(_is_near(number, facts["value"], entry.value), span) for number, span in numbers]
    return _first_false(said) or SectionGrade(CORRECT if said else MISS)


def judge_knowledge(gold: Row, text: str) -> SectionGrade:
    """Grade recalled knowledge. Anything beyond what is needed is allowed, and not checked."""
    entry, seen = TABLE[gold["topic"]], set(words(gold["visual"]))
    # To repeat the description that it was given is to recall nothing.
    recalled = [span for span in sentences(text) if not set(words(text[slice(*span)])) <= seen]
    said: list[_Said]
    if entry.claim == "finding":
        named = (
            mention
            for mention in all_mentions(text)
            if mention.status != "negative" and _in(mention, recalled)
        )
        significant = [mention for mention in named if mention.finding not in incidental_findings()]
        if len({mention.finding for mention in significant}) > _MOST_RECALLED:
            return SectionGrade(MISS)
        said = [
            (mention.finding == entry.value, (mention.start, mention.end))
            for mention in significant
        ]
    elif entry.claim == "box_side":
        clauses = (match.span() for span in recalled for match in _CLAUSE.finditer(text, *span))
        about = (span for span in clauses if re.search(entry.about, text[slice(*span)], re.I))
        said = [
            (side == entry.value, span) for clause in about for side, span in _sides(text, clause)
        ]
    else:
        given = {number for number, _ in _numbers(entry, gold["visual"], sentences(gold["visual"]))}
        numbers = (pair for pair in _numbers(entry, text, recalled) if pair[0] not in given)
        said = [(abs(number - entry.value) < 0.01, span) for number, span in numbers]
    if any(is_true for is_true, _ in said):
        return SectionGrade(CORRECT)
    return _first_false(said) or SectionGrade(MISS)


def _first_false(said: list[_Said]) -> SectionGrade | None:
    return next((SectionGrade(HALLUCINATION, span) for is_true, span in said if not is_true), None)


def _described(finding: str, facts: Row, text: str) -> SectionGrade:
    statuses, said, settled = facts["statuses"], list[_Said](), set()
    for mention in all_mentions(text):
        if mention.status == "uncertain" or (mention.status == "negative" and mention.is_partial):
            continue
        state = "present" if mention.status == "positive" else "absent"
        sides = {mention.side, facts["sides"].get(mention.finding)}
        for name in {
            mention.finding,
            *(implied_by([mention.finding]) if state == "present" else ()),
        }:
            if statuses.get(name) in ("present", "absent"):
                is_misplaced = state == "present" and sides == {"left", "right"}
                said.append(
                    (statuses[name] == state and not is_misplaced, (mention.start, mention.end))
                )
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
    """Yield each side that is named, as the patient's.

    The picture's left is the patient's right.
    """
    for match in _SIDE.finditer(text, *span):
        before = text[max(0, match.start() - 12) : match.start()]
        is_mirrored = _ON_THE_PAGE.match(text, match.end()) or _OF_THE_PAGE.search(before)
        is_left = (match[1].lower() == "left") != bool(is_mirrored)
        if not re.search(r"\bnot (?:on |in )?(?:the )?$", before):
            yield "left" if is_left else "right", match.span()


def _of_the_lesion(text: str) -> list[tuple[int, int]]:
    """Return the clauses whose numbers are about the lesion, rather than a scale bar or a limit."""
    parts = (match.span() for span in sentences(text) for match in _PART.finditer(text, *span))
    return [span for span in parts if not _ASIDE.search(text, *span)]


def _numbers(
    entry: KnowledgeEntry, text: str, spans: list[tuple[int, int]]
) -> Iterator[tuple[float, tuple[int, int]]]:
    """Yield each length in cm, or each SUV, with its span."""
    for span in spans:
        if entry.claim == "diameter":
            for match in _LENGTH.finditer(text, *span):
                longest = max(map(float, re.findall(r"\d+(?:\.\d+)?", match[0].replace(",", "."))))
                yield longest / (10 if match[2].lower().startswith("m") else 1), match.span()
        elif _NAMES_UPTAKE.search(text, *span):
            for match in _UPTAKE.finditer(text, *span):
                yield float(match[1].replace(",", ".")), match.span()


def _is_near(said: float, true: float, limit: float) -> bool:
    return true / _FALSE_BY < said < true * _FALSE_BY and (said > limit) == (true > limit)
