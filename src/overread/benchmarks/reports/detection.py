"""Find the errors in a written answer that rules can find, given its reference (layer 1)."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from overread.benchmarks.reports.mention_checks import (
    contradicts,
    fabrications,
    is_distorted,
    is_misplaced,
    omissions,
)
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
    answer: str,
    reference: Reference,
    labeller: Labeller = all_mentions,
    user_findings: OwnFindings = (),
) -> Detection:
    """Compare an answer with its reference. `labeller` must read the `user_findings` too."""
    mentions = tuple(labeller(answer))
    truths = reference.truths
    significant = [mention for mention in mentions if truths.get(mention.finding) != INCIDENTAL]
    has_text = bool(reference.text and reference.text.strip())
    errors = [
        *(
            _error_at("fabrication", mention)
            for mention in _first_of_each(fabrications(mentions, reference))
        ),
        *(
            _error_at("omission", denial)
            if denial
            else ReportError("omission", finding, None, None)
            for finding, denial in omissions(answer, mentions, reference)
        ),
        *_wrong_attributes(answer, significant, reference),
        *_contradictions(significant, reference),
        *(_invented_details(answer, mentions, reference) if has_text else ()),
    ]
    can_judge = not {PRESENT, ABSENT}.isdisjoint(truths.values())
    assessed = {"self_contradiction", *(_NEED_LABELS if can_judge else ())}
    unchecked = tuple(_unchecked(answer, mentions, reference, user_findings))
    is_about_film = bool(mentions) or any(claim.start is not None for claim in unchecked)
    return Detection(
        tuple(errors),
        unchecked,
        mentions,
        frozenset(assessed.union(_NEED_TEXT if has_text else ())),
        is_about_film or describes_film(answer) or answer == reference.text,
    )


def verdicts(mentions: Iterable[Mention] | None, reference: Reference) -> Iterator[Verdict]:
    """Yield, for skill, whether each finding is there and whether the answer asserts it."""
    significant = (
        mention
        for mention in mentions or ()
        if not mention.is_incidental or mention.finding in reference.labelled
    )
    asserted = covered_by(
        mention.finding for mention in significant if mention.status == "positive"
    )
    # A right answer that names a nodule has not thereby claimed a cancer.
    covered = covered_by(reference.shown)
    for finding, truth in reference.truths.items():
        if truth == PRESENT or (truth == ABSENT and finding not in covered):
            yield Verdict(
                finding, truth == PRESENT, None if mentions is None else finding in asserted
            )


def _unchecked(
    answer: str, mentions: Sequence[Mention], reference: Reference, user_findings: OwnFindings
) -> Iterator[Unchecked]:
    raised = (
        mention
        for mention in mentions
        if mention.status != "negative" and not mention.is_incidental
    )
    for mention in _first_of_each(
        mention for mention in raised if mention.finding not in reference.truths
    ):
        yield Unchecked(mention.finding, mention.start, mention.end)
    sides = [(answer, mentions), (reference.text or "", reference.mentions)]
    for (text, named), (other, _) in sides, sides[::-1]:
        # The first letters of a word stand for all its forms.
        shared = {word[:_STEM] for word in words(other)}
        for term in unplaced(text, named, user_findings):
            if (stem := term.words[0][:_STEM]) not in shared:
                shared.add(stem)
                yield Unchecked(None, *((term.start, term.end) if text is answer else (None, None)))


def detector(settings: ReportSettings, user_findings: OwnFindings) -> tuple[Labeller, Detector]:
    """Return the labeller for these settings and findings, and `find_errors` bound to it."""
    labeller = load_labeller(settings.labeller, user_findings)
    return labeller, partial(find_errors, labeller=labeller, user_findings=user_findings)


def template_errors(answers: Sequence[tuple[str, Reference, Detection]]) -> list[list[ReportError]]:
    """Return the `template_overfitting` error, if any, of each of a model's answers to a query."""
    stocks = [tuple(re.findall(r"[^\W_]+", answer.casefold())) for answer, _, _ in answers]
    films = defaultdict(set)
    for stock, (_, reference, _) in zip(stocks, answers, strict=True):
        if reference.statuses or reference.is_whole_report:
            present = (name for name, truth in reference.truths.items() if truth == PRESENT)
            films[stock].add(frozenset(present))
    errors = []
    for stock, (answer, _, reading) in zip(stocks, answers, strict=True):
        is_stock = len(stock) >= _MIN_TEMPLATE_WORDS and len(films[stock]) > 1
        is_wrong = any(error.category in ("fabrication", "omission") for error in reading.errors)
        error = ReportError("template_overfitting", None, 0, len(answer))
        errors.append([error] if is_stock and is_wrong else [])
    return errors


def _wrong_attributes(
    answer: str, mentions: Sequence[Mention], reference: Reference
) -> Iterator[ReportError]:
    true = _distinct(mention for mention in reference.mentions if mention.status != "negative")
    misplaced, distorted = [], []
    for claim in _distinct(mention for mention in mentions if mention.status != "negative"):
        if reference.truths.get(claim.finding) == ABSENT:
            continue
        same = [mention for mention in true if mention.finding == claim.finding]
        if claim.finding == "support_devices":
            same = [mention for mention in same if mention.kind == claim.kind]
        narrower = [mention for mention in true if claim.finding in implied_by([mention.finding])]
        placed = [*same, *narrower]
        if claim.finding != "support_devices" and not any(mention.side for mention in placed):
            placed += (
                mention for mention in true if claim.finding in covered_by([mention.finding])
            )
        if is_misplaced(claim, placed) or _is_in_the_wrong_lung(claim, same, answer, reference):
            misplaced.append(claim)
        if is_distorted(claim, same):
            distorted.append(claim)
    yield from (_error_at("spatial_error", mention) for mention in _first_of_each(misplaced))
    yield from (_error_at("severity_distortion", mention) for mention in _first_of_each(distorted))


def _is_in_the_wrong_lung(
    claim: Mention, same: Sequence[Mention], answer: str, reference: Reference
) -> bool:
    """Tell whether one text calls a lung clear in which the other has this finding."""
    if claim.side not in ("left", "right") or "lung_opacity" not in covered_by([claim.finding]):
        return False
    if any(mention.side == "bilateral" for mention in same):
        return bool(clear_sides(answer) - {claim.side} - clear_sides(reference.text or ""))
    is_there = any(mention.side == claim.side for mention in reference.mentions)
    return not is_there and claim.side in clear_sides(reference.text or "")


def _contradictions(mentions: Sequence[Mention], reference: Reference) -> Iterator[ReportError]:
    # Where the radiologist's own words read both ways, the answer's may too.
    excused = {mention.finding for mention in _contradicted(reference.mentions)}
    # One tube may be gone or out of place while another is there.
    excused.add("support_devices")
    for mention in _first_of_each(_contradicted(mentions)):
        if mention.finding not in excused:
            yield _error_at("self_contradiction", mention)


def _contradicted(mentions: Sequence[Mention]) -> list[Mention]:
    """Return the later of every two mentions that cannot both be true."""
    distinct = _distinct(mentions)
    denials = [mention for mention in distinct if mention.status == "negative"]
    later = (
        max(denied, asserted, key=lambda mention: mention.start)
        for asserted in distinct
        for denied in denials
        if asserted.status == "positive" and contradicts(denied, asserted)
    )
    return sorted(later, key=lambda mention: mention.start)


def _invented_details(
    answer: str, mentions: Sequence[Mention], reference: Reference
) -> Iterator[ReportError]:
    given = list(details(reference.text or ""))
    amounts = {detail.amount for detail in given if detail.amount is not None}
    # Where both measure a finding, a wrong number is a distortion, and is counted as that.
    measured = {mention.finding for mention in reference.mentions if mention.size_mm}
    measured.discard("support_devices")
    amounts |= {
        mention.size_mm for mention in mentions if mention.size_mm and mention.finding in measured
    }
    done = {detail.kind for detail in given} - {"measurement"}
    for detail in details(answer):
        if detail.kind in done or not detail.is_claimed:
            continue
        if (amount := detail.amount) is None or not any(
            math.isclose(amount, known, rel_tol=_ROUNDING) for known in amounts
        ):
            done.add(detail.kind)
            yield ReportError("detail_fabrication", None, detail.start, detail.end)


def _error_at(category: str, mention: Mention) -> ReportError:
    is_hedged = category == "fabrication" and mention.status == "uncertain"
    return ReportError(category, mention.finding, mention.start, mention.end, is_hedged)


def _first_of_each(mentions: Iterable[Mention]) -> list[Mention]:
    """Return the first mention of each finding."""
    by_finding: dict[str, Mention] = {}
    for mention in mentions:
        by_finding.setdefault(mention.finding, mention)
    return list(by_finding.values())


def _distinct(mentions: Iterable[Mention]) -> list[Mention]:
    """Drop repeats, so that an answer that loops is not compared with itself over and over."""
    distinct: dict[Mention, Mention] = {}
    for mention in mentions:
        distinct.setdefault(replace(mention, start=0, end=0), mention)
    return list(distinct.values())
