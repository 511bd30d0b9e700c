"""From a source's facts to balanced pairs of statements."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from overread.benchmarks import Built, Items
from overread.benchmarks.steps import cxr, petct
from overread.benchmarks.steps.claims import Claim
from overread.benchmarks.steps.matching import match
from overread.benchmarks.steps.wording import TEMPLATES, Value, prompt
from overread.facts import Study
from overread.hashing import digest
from overread.imaging.view import RENDERER_VERSION, View
from overread.tables import Row

BENCHMARK = "steps"
_CONDITION = "plain"
_CLAIMS = {"cxr": cxr.claims, "petct": petct.claims}


def build(studies: Sequence[Study], seed: int) -> Built:
    strata: dict[object, dict[int, Claim]] = defaultdict(dict)
    owners = {}
    for study in studies:
        for claim in _CLAIMS[study.modality](study, seed):
            words = tuple(sorted(claim.context.items()))
            key = int(
                digest(seed, study.study_id, claim.template, words, claim.view.specification()), 16
            )
            # Partners share every word of the prompt bar the slot, so the whole prompt is balanced.
            look = (claim.view.kind, claim.view.mark, study.facts.get("tracer"), claim.matched_on)
            strata[claim.template, words, look][key] = claim
            owners[key] = study.study_id

    asked: dict[str, list[tuple[Claim, Value]]] = defaultdict(list)
    for claims in strata.values():
        for key, partner in match(claims).items():
            asked[owners[key]].append((claims[key], claims[partner].value))

    candidates = Counter(claim.template for claims in strata.values() for claim in claims.values())
    matched = Counter(claim.template for pairs in asked.values() for claim, _ in pairs)
    coverage = [
        {
            "source": studies[0].source,
            "benchmark": BENCHMARK,
            "step": TEMPLATES[template].step,
            "claim": template,
            "n_candidates": count,
            "n_asked": matched[template],
        }
        for template, count in sorted(candidates.items())
    ]
    return Built(coverage, lambda study: _items(study, asked[study.study_id], seed))


def _items(study: Study, asked: list[tuple[Claim, Value]], seed: int) -> Items:
    views = {view: _view_row(study, view) for view in {claim.view for claim, _ in asked}}
    statements = [
        row
        for claim, false_value in asked
        for row in _pairs(study, claim, false_value, views[claim.view]["view_id"], seed)
    ]
    return Items(statements, list(views.values()))


def _view_row(study: Study, view: View) -> Row:
    specification = view.specification()
    return {
        "view_id": digest(study.study_id, study.content_hash, specification, RENDERER_VERSION),
        "study_id": study.study_id,
        "kind": view.kind,
        "specification": json.dumps(specification, sort_keys=True),
    }


def _pairs(
    study: Study, claim: Claim, false_value: Value, view_id: str, seed: int
) -> Iterator[Row]:
    template = TEMPLATES[claim.template]
    facts = json.dumps(claim.facts, sort_keys=True)
    error_type = claim.error_type or template.error_of_stating(false_value)
    for number, wording in enumerate(template.wordings, start=1):
        twins = []
        for value, is_true in ((claim.value, True), (false_value, False)):
            text = template.say(wording, value, claim.context)
            asked = prompt(text, claim.view, study.facts.get("tracer"))
            twins.append(
                {
                    "item_id": digest(facts, claim.template, asked, is_true, view_id, _CONDITION),
                    "text": text,
                    "prompt": asked,
                    "is_true": is_true,
                    "error_type": None if is_true else error_type,
                    "polarity": template.polarity(value),
                }
            )
        shared = {
            "pair_id": digest([twin["item_id"] for twin in twins]),
            "view_id": view_id,
            "study_id": study.study_id,
            "patient_id": study.patient_id,
            "source": study.source,
            "modality": study.modality,
            "benchmark": BENCHMARK,
            "step": template.step,
            "condition": _CONDITION,
            "claim": claim.template,
            "template": f"{claim.template}.{number}",
            "finding": claim.finding,
            "facts": facts,
            "seed": seed,
        }
        yield from ({**shared, **twin} for twin in twins)
