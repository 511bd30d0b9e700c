"""Which of a source's claims are asked, with which false value, and on which views."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from overread.benchmarks.steps.custom_claims import custom_claims
from overread.benchmarks.steps.matching import match
from overread.benchmarks.steps.settings import StepSettings
from overread.benchmarks.steps.views import view_names
from overread.core.facts import Study
from overread.core.hashing import digest
from overread.imaging.view import View
from overread.language.wording import Wording
from overread.language.wording.template import Value
from overread.modalities import modality_of
from overread.modalities.claims import Claim, ClaimValues, SkippedClaim, claim_values


class MatchedClaim(NamedTuple):
    claim_id: str
    claim: Claim
    view: View
    value: Value
    false_value: Value
    view_names: Sequence[str]


class _OpenClaim(NamedTuple):
    study_id: str
    claim_id: str
    claim: Claim
    values: ClaimValues


@dataclass(frozen=True)
class Selection:
    by_study: dict[str, list[MatchedClaim]]
    # Claims by template, and by `asked` or the reason why not.
    counts: Counter[tuple[str, str]]


def select(
    studies: Sequence[Study],
    settings: StepSettings,
    wording: Wording,
    seed: int,
    rejected: Collection[str],
) -> Selection:
    selection = Selection(defaultdict(list), Counter())
    strata: dict[object, dict[int, _OpenClaim]] = defaultdict(dict)
    for study in studies:
        for claim in _claims(study, settings, wording, seed):
            found = claim if isinstance(claim, SkippedClaim) else _candidate(study, claim, wording)
            if isinstance(found, SkippedClaim):
                selection.counts[found] += 1
            elif found.claim_id in rejected:
                selection.counts[claim.template, "rejected"] += 1
            else:
                key = int(digest(seed, found.claim_id), 16)
                strata[_stratum(study, found.claim)][key] = found
    for candidates in strata.values():
        partners = match({key: each.values for key, each in candidates.items()})
        for key, own in candidates.items():
            if key not in partners:
                outcome = "no_partner"
            elif (asked := _ask(own, candidates[partners[key]], settings, wording)).view_names:
                selection.by_study[own.study_id].append(asked)
                outcome = "asked"
            else:
                outcome = "no_view"
            selection.counts[own.claim.template, outcome] += 1
    return selection


def _claims(
    study: Study, settings: StepSettings, wording: Wording, seed: int
) -> Iterator[Claim | SkippedClaim]:
    yield from modality_of(study).claims(study, wording, seed, settings.max_lesions)
    yield from custom_claims(study, wording, settings.max_lesions)


def _candidate(study: Study, claim: Claim, wording: Wording) -> _OpenClaim | SkippedClaim:
    template = wording.templates[claim.template]
    if (found := claim_values(claim, template)) is None:
        return SkippedClaim(claim.template, "off_scale" if template.grid else "no_words")
    if study.modality == "petct" and "ct" not in study.facts:
        claim = replace(claim, not_on=(*claim.not_on, "ct", "fused"))
    # All that a reviewer judged of it, except the wording and the false value.
    drawn = claim.view and claim.view.specification()
    parts = (study.study_id, study.content_hash, claim.template, claim.finding, claim.about)
    return _OpenClaim(study.study_id, digest(*parts, found.value, drawn), claim, found)


def _stratum(study: Study, claim: Claim) -> object:
    """Partners share every word of the prompt except the slot, so the whole prompt is balanced."""
    view = claim.view
    look = (view.kind, view.depth, view.mark) if view else ("film", None, "box")
    words = tuple(sorted(claim.slots.items()))
    return claim.template, words, look, study.facts.get("tracer"), claim.matched_on


def _ask(
    own: _OpenClaim, partner: _OpenClaim, settings: StepSettings, wording: Wording
) -> MatchedClaim:
    view, other = own.claim.view or partner.claim.view, partner.claim.view or own.claim.view
    assert view and other, "two claims that lack a view have the same value, and cannot match"
    # On a view that showed only one of the two, the words would give the answer away.
    template, not_on = (
        wording.templates[own.claim.template],
        own.claim.not_on + partner.claim.not_on,
    )
    names = view_names(settings.views, template, view, not_on)
    # Partners in `plane` lie in different planes, and each has that one view or none.
    if view.name != other.name and not view_names(settings.views, template, other, not_on):
        names = []
    return MatchedClaim(
        own.claim_id, own.claim, view, own.values.value, partner.values.value, names
    )
