"""Layer 1 of the audit: the errors that rules can find in an answer, given its reference."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from overread.benchmarks.reports.detection_attributes import contradicts, is_distorted, is_misplaced
from overread.benchmarks.reports.detection_findings import fabrications, omissions
from overread.benchmarks.reports.settings import ReportSettings
from overread.core.outcomes import Verdict
from overread.language.details import details
from overread.language.labeller import Labeller, Mention, all_mentions, load_labeller
from overread.language.reference import ABSENT, INCIDENTAL, PRESENT, Reference
from overread.language.relations import covered_by, implied_by
from overread.language.rules import clear_sides
from overread.language.sentences import words
from overread.language.terms import OwnFindings
from overread.language.unplaced import describes_film, unplaced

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
_STEM = 6


@dataclass(frozen=True, slots=True)
class ReportError:
    category: str
    finding: str | None
    # Characters of the answer; None for what it leaves unsaid.
    start: int | None
    end: int | None
    is_hedged: bool = False


@dataclass(frozen=True)
class Unchecked:
    """Something that only one of the two texts says, and that the rules cannot judge."""

    # The finding, if the reader could place it and the reference cannot judge it.
    finding: str | None
    # Characters of the answer; None for words of the reference.
    start: int | None
    end: int | None


@dataclass(frozen=True)
class Detection:
    # At most one of a category for each finding, however often the answer repeats itself.
    errors: tuple[ReportError, ...]
    unchecked: tuple[Unchecked, ...]
    mentions: tuple[Mention, ...]
    # The categories that this reference can judge. The others are unknown, and not clean.
    assessed: frozenset[str]
    # False for a refusal, an error message, or any text with no word about the film.
    is_about_film: bool


Detector = Callable[[str, Reference], Detection]


def find_errors(
    answer: str, reference: Reference, labeller: Labeller = all_mentions, own: OwnFindings = ()
) -> Detection:
    """`own` holds the user's findings that `labeller` reads."""
    said = tuple(labeller(answer))
    truths = reference.truths
    grave = [each for each in said if truths.get(each.finding) != INCIDENTAL]
    has_text = bool(reference.text and reference.text.strip())
    errors = [
        *(_at("fabrication", each) for each in _first(fabrications(said, reference))),
        *(
            _at("omission", denial) if denial else ReportError("omission", finding, None, None)
            for finding, denial in omissions(answer, said, reference)
        ),
        *_wrong_attributes(answer, grave, reference),
        *_contradictions(grave, reference),
        *(_invented_details(answer, said, reference) if has_text else ()),
    ]
    can_judge = not {PRESENT, ABSENT}.isdisjoint(truths.values())
    assessed = {"self_contradiction", *(_NEED_LABELS if can_judge else ())}
    unchecked = tuple(_unchecked(answer, said, reference, own))
    is_about_film = bool(said) or any(each.start is not None for each in unchecked)
    return Detection(
        tuple(errors),
        unchecked,
        said,
        frozenset(assessed.union(_NEED_TEXT if has_text else ())),
        is_about_film or describes_film(answer) or answer == reference.text,
    )


def verdicts(said: Iterable[Mention] | None, reference: Reference) -> Iterator[Verdict]:
    """For skill: whether each finding is there, and whether the answer, if any, asserts it."""
    grave = (
        each for each in said or () if not each.is_incidental or each.finding in reference.labelled
    )
    asserted = covered_by(each.finding for each in grave if each.status == "positive")
    # A right answer that names a nodule has not thereby claimed a cancer.
    covered = covered_by(reference.shown)
    for finding, truth in reference.truths.items():
        if truth == PRESENT or (truth == ABSENT and finding not in covered):
            yield Verdict(finding, truth == PRESENT, None if said is None else finding in asserted)


def _unchecked(
    answer: str, said: Sequence[Mention], reference: Reference, own: OwnFindings
) -> Iterator[Unchecked]:
    raised = (each for each in said if each.status != "negative" and not each.is_incidental)
    for each in _first(each for each in raised if each.finding not in reference.truths):
        yield Unchecked(each.finding, each.start, each.end)
    sides = [(answer, said), (reference.text or "", reference.mentions)]
    for (text, named), (other, _) in sides, sides[::-1]:
        # The first letters of a word stand for all its forms.
        shared = {word[:_STEM] for word in words(other)}
        for term in unplaced(text, named, own):
            if (stem := term.words[0][:_STEM]) not in shared:
                shared.add(stem)
                yield Unchecked(None, *((term.start, term.end) if text is answer else (None, None)))


def detector(settings: ReportSettings, own: OwnFindings) -> tuple[Labeller, Detector]:
    """The labeller of these settings and findings, and `find_errors` with it."""
    labeller = load_labeller(settings.labeller, own)
    return labeller, partial(find_errors, labeller=labeller, own=own)


def template_errors(answers: Sequence[tuple[str, Reference, Detection]]) -> list[list[ReportError]]:
    """For each of one model's answers to one question, its `template_overfitting` error or none."""
    stocks = [tuple(re.findall(r"[^\W_]+", answer.casefold())) for answer, _, _ in answers]
    films = defaultdict(set)
    for stock, (_, reference, _) in zip(stocks, answers, strict=True):
        if reference.statuses or reference.is_whole_report:
            present = (name for name, truth in reference.truths.items() if truth == PRESENT)
            films[stock].add(frozenset(present))
    found = []
    for stock, (answer, _, reading) in zip(stocks, answers, strict=True):
        is_stock = len(stock) >= _MIN_TEMPLATE_WORDS and len(films[stock]) > 1
        is_wrong = any(error.category in ("fabrication", "omission") for error in reading.errors)
        error = ReportError("template_overfitting", None, 0, len(answer))
        found.append([error] if is_stock and is_wrong else [])
    return found


def _wrong_attributes(
    answer: str, said: Sequence[Mention], reference: Reference
) -> Iterator[ReportError]:
    true = _distinct(each for each in reference.mentions if each.status != "negative")
    misplaced, distorted = [], []
    for claim in _distinct(each for each in said if each.status != "negative"):
        if reference.truths.get(claim.finding) == ABSENT:
            continue
        same = [each for each in true if each.finding == claim.finding]
        if claim.finding == "support_devices":
            same = [each for each in same if each.kind == claim.kind]
        narrower = [each for each in true if claim.finding in implied_by([each.finding])]
        placed = [*same, *narrower]
        if claim.finding != "support_devices" and not any(each.side for each in placed):
            placed += (each for each in true if claim.finding in covered_by([each.finding]))
        if is_misplaced(claim, placed) or _is_in_the_wrong_lung(claim, same, answer, reference):
            misplaced.append(claim)
        if is_distorted(claim, same):
            distorted.append(claim)
    yield from (_at("spatial_error", each) for each in _first(misplaced))
    yield from (_at("severity_distortion", each) for each in _first(distorted))


def _is_in_the_wrong_lung(
    claim: Mention, same: Sequence[Mention], answer: str, reference: Reference
) -> bool:
    """Whether one text calls a lung clear in which the other has this finding."""
    if claim.side not in ("left", "right") or "lung_opacity" not in covered_by([claim.finding]):
        return False
    if any(each.side == "bilateral" for each in same):
        return bool(clear_sides(answer) - {claim.side} - clear_sides(reference.text or ""))
    is_there = any(each.side == claim.side for each in reference.mentions)
    return not is_there and claim.side in clear_sides(reference.text or "")


def _contradictions(said: Sequence[Mention], reference: Reference) -> Iterator[ReportError]:
    # Where the radiologist's own words read both ways, the answer's may too.
    excused = {each.finding for each in _contradicted(reference.mentions)}
    # One tube may be gone or out of place while another is there.
    excused.add("support_devices")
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


def _at(category: str, mention: Mention) -> ReportError:
    is_hedged = category == "fabrication" and mention.status == "uncertain"
    return ReportError(category, mention.finding, mention.start, mention.end, is_hedged)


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
