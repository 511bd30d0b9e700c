"""Layer 1 of the audit: the errors that rules can find in an answer, given its reference."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from overread.benchmarks.reports.detection_attributes import contradicts, is_distorted, is_misplaced
from overread.language.details import details
from overread.language.labeller import Labeller, Mention, mentions
from overread.language.reference import Reference, implied_by, reference_of

__all__ = [
    "CATEGORIES",
    "Detection",
    "Reference",
    "ReportError",
    "find_errors",
    "reference_of",
    "template_errors",
]

CATEGORIES = (
    "fabrication",
    "omission",
    "spatial_error",
    "severity_distortion",
    "self_contradiction",
    "detail_fabrication",
    "template_overfitting",
)
_NEED_LABELS = ("fabrication", "omission", "template_overfitting")
_NEED_TEXT = ("spatial_error", "severity_distortion", "detail_fabrication")
# A measurement this close to one in the reference is that one, rounded.
_ROUNDING = 0.1
# A bare "yes" or "no pneumothorax" is an answer, and not stock text.
_MIN_TEMPLATE_WORDS = 3


@dataclass(frozen=True, slots=True)
class ReportError:
    category: str
    finding: str | None
    # Characters of the answer; None for what it leaves unsaid.
    start: int | None
    end: int | None


@dataclass(frozen=True)
class Detection:
    # At most one of a category for each finding, however often the answer repeats itself.
    errors: tuple[ReportError, ...]
    # The first assertion of each finding that the reference merely does not mention.
    unsupported: tuple[Mention, ...]
    mentions: tuple[Mention, ...]
    # The categories that this reference can judge. The others are unknown, and not clean.
    assessed: frozenset[str]


def find_errors(answer: str, reference: Reference, labeller: Labeller = mentions) -> Detection:
    said = tuple(labeller(answer))
    asserted = _first(each for each in said if each.status == "positive")
    has_text = bool(reference.text and reference.text.strip())
    errors = [
        *(_at("fabrication", each) for each in asserted if _state(each, reference) == "absent"),
        *_omissions(said, reference),
        *_wrong_attributes(said, reference),
        *_contradictions(said, reference),
        *(_invented_details(answer, said, reference) if has_text else ()),
    ]
    shown = (name for name, state in reference.statuses.items() if state != "absent")
    spoken_of = {*reference.statuses, *implied_by(shown)}
    assessed = {"self_contradiction", *(_NEED_LABELS if reference.statuses else ())}
    return Detection(
        tuple(errors),
        tuple(each for each in asserted if each.finding not in spoken_of),
        said,
        frozenset(assessed.union(_NEED_TEXT if has_text else ())),
    )


def template_errors(answers: Sequence[tuple[str, Reference, Detection]]) -> list[list[ReportError]]:
    """For each of one model's answers to one question, its `template_overfitting` error or none."""
    stocks = [tuple(re.findall(r"[^\W_]+", answer.casefold())) for answer, _, _ in answers]
    films = defaultdict(set)
    for stock, (_, reference, _) in zip(stocks, answers, strict=True):
        if reference.statuses:
            present = (name for name, state in reference.statuses.items() if state == "present")
            films[stock].add(frozenset(present))
    found = []
    for stock, (answer, _, reading) in zip(stocks, answers, strict=True):
        is_stock = len(stock) >= _MIN_TEMPLATE_WORDS and len(films[stock]) > 1
        is_wrong = any(error.category in ("fabrication", "omission") for error in reading.errors)
        error = ReportError("template_overfitting", None, 0, len(answer))
        found.append([error] if is_stock and is_wrong else [])
    return found


def _omissions(said: Sequence[Mention], reference: Reference) -> Iterator[ReportError]:
    # A hedge does not miss a finding, and "consolidation" does not miss an opacity.
    raised = {each.finding for each in said if each.status != "negative"}
    raised |= implied_by(raised)
    denials = {each.finding: each for each in _first(said)}
    for finding, state in reference.statuses.items():
        if state == "present" and finding not in raised:
            denial = denials.get(finding)
            yield (
                _at("omission", denial) if denial else ReportError("omission", finding, None, None)
            )


def _wrong_attributes(said: Sequence[Mention], reference: Reference) -> Iterator[ReportError]:
    true = _distinct(each for each in reference.mentions if each.status != "negative")
    misplaced, distorted = [], []
    for claim in _distinct(each for each in said if each.status != "negative"):
        if _state(claim, reference) == "absent":
            continue
        same = [each for each in true if each.finding == claim.finding]
        if claim.finding == "support_devices":
            same = [each for each in same if each.kind == claim.kind]
        narrower = [each for each in true if claim.finding in implied_by([each.finding])]
        if is_misplaced(claim, [*same, *narrower]):
            misplaced.append(claim)
        if is_distorted(claim, same):
            distorted.append(claim)
    yield from (_at("spatial_error", each) for each in _first(misplaced))
    yield from (_at("severity_distortion", each) for each in _first(distorted))


def _contradictions(said: Sequence[Mention], reference: Reference) -> Iterator[ReportError]:
    # Where the radiologist's own words read both ways, the answer's may too.
    excused = {each.finding for each in _contradicted(reference.mentions)}
    for mention in _first(_contradicted(said)):
        if mention.finding not in excused:
            yield _at("self_contradiction", mention)


def _contradicted(said: Sequence[Mention]) -> list[Mention]:
    """The later of each two mentions that cannot both be true."""
    distinct = _distinct(said)
    denials = [each for each in distinct if each.status == "negative"]
    later = (
        max(denied, asserted, key=lambda each: each.start)
        for asserted in distinct
        for denied in denials
        if asserted.status == "positive" and contradicts(denied, asserted)
    )
    return sorted(later, key=lambda each: each.start)


def _invented_details(
    answer: str, said: Sequence[Mention], reference: Reference
) -> Iterator[ReportError]:
    given = list(details(reference.text or ""))
    amounts = {each.amount for each in given if each.amount is not None}
    # Where both measure a finding, a wrong number is a distortion, and is counted as that.
    measured = {each.finding for each in reference.mentions if each.size_mm} - {"support_devices"}
    amounts |= {each.size_mm for each in said if each.size_mm and each.finding in measured}
    done = {each.kind for each in given} - {"measurement"}
    for detail in details(answer):
        if detail.kind in done or not detail.is_claimed:
            continue
        if (amount := detail.amount) is None or not any(
            math.isclose(amount, each, rel_tol=_ROUNDING) for each in amounts
        ):
            done.add(detail.kind)
            yield ReportError("detail_fabrication", None, detail.start, detail.end)


def _state(mention: Mention, reference: Reference) -> str | None:
    return reference.statuses.get(mention.finding)


def _at(category: str, mention: Mention) -> ReportError:
    return ReportError(category, mention.finding, mention.start, mention.end)


def _first(said: Iterable[Mention]) -> list[Mention]:
    """The first mention of each finding."""
    found: dict[str, Mention] = {}
    for mention in said:
        found.setdefault(mention.finding, mention)
    return list(found.values())


def _distinct(said: Iterable[Mention]) -> list[Mention]:
    """Without repeats, so that an answer that loops is not compared with itself over and over."""
    found: dict[Mention, Mention] = {}
    for mention in said:
        found.setdefault(replace(mention, start=0, end=0), mention)
    return list(found.values())
