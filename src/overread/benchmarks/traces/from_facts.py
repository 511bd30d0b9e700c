"""Make gold traces from a study's facts, using the claims that its modality allows."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from overread.benchmarks.traces.gold import GoldTrace
from overread.benchmarks.traces.knowledge import NO, TABLE, WORDS, YES, KnowledgeEntry, prompt_of
from overread.core.facts import Study
from overread.language.mention import FINDINGS
from overread.language.reference import reference_of
from overread.language.trace_format import ANSWER, KNOWLEDGE, REASONING, VISUAL
from overread.language.wording import Wording
from overread.modalities import modality_of
from overread.modalities.claims import Claim

# By modality, the claims that the knowledge table can turn into a question.
CLAIMS = {"cxr": ("finding", "box_side"), "petct": ("diameter", "suv_max", "box_side")}
_MAX_LESIONS = 3
# A measurement must be this far from a limit to be clearly on one side of it.
_MARGIN = 1.25
_OTHER = {YES: NO, NO: YES, "left": "right", "right": "left"}
_OTHER |= {"present": "absent", "absent": "present"}
# A description denies these, whichever is asked about, so that it does not give the knowledge away.
_LOOKED_FOR = list(
    dict.fromkeys(entry.value for entry in TABLE.values() if entry.claim == "finding")
)


def candidates(study: Study, wording: Wording, seed: int) -> Iterator[tuple[str, GoldTrace | str]]:
    """Yield each knowledge entry's name, with its gold trace on this study or why it has none."""
    offered = modality_of(study).claims(study, wording, seed, _MAX_LESIONS)
    claims = [claim for claim in offered if isinstance(claim, Claim)]
    statuses = _statuses(study)
    for name, entry in TABLE.items():
        if entry.claim not in CLAIMS.get(study.modality, ()):
            continue
        relevant = [claim for claim in claims if _is_about(claim, entry, statuses)]
        clear = ((claim, answer) for claim in relevant if (answer := _answer(claim, entry)))
        if first := next(clear, None):
            yield name, _gold(study, wording, name, *first, statuses)
        else:
            yield name, "borderline" if relevant else "no_fact"


def _statuses(study: Study) -> Mapping[str, str]:
    known = {name: facts["state"] for name, facts in study.parts("finding").items()}
    said = reference_of(None, known, is_normal=study.facts.get("overall") == "normal").statuses
    return {name: said[name] for name in FINDINGS if name in said}


def _is_about(claim: Claim, entry: KnowledgeEntry, statuses: Mapping[str, str]) -> bool:
    if entry.claim == claim.template == "finding":
        return claim.finding == entry.value and statuses.get(entry.value) == claim.value
    return claim.template == entry.claim


def _answer(claim: Claim, entry: KnowledgeEntry) -> str | None:
    if isinstance(claim.value, str):
        return YES if claim.value in ("present", entry.value) else NO
    if claim.value > claim.ceiling:
        return None
    if claim.value >= _MARGIN * entry.value:
        return YES
    return NO if max(claim.value, claim.up_to) * _MARGIN <= entry.value else None


def _gold(
    study: Study,
    wording: Wording,
    name: str,
    claim: Claim,
    answer: str,
    statuses: Mapping[str, str],
) -> GoldTrace:
    entry, view = TABLE[name], claim.view
    facts: dict[str, Any] = {"claim": claim.template, "value": claim.value}
    if entry.claim == "finding":
        sides = {
            name: known["side"] for name, known in study.parts("finding").items() if "side" in known
        }
        facts |= {"statuses": dict(statuses), "sides": sides}
        misread = {**statuses, entry.value: _OTHER[statuses[entry.value]]}
        visuals = [_description(entry, states) for states in (statuses, misread)]
    else:
        seen = WORDS["claims"][entry.claim]["visual"]
        visuals = [seen.format(value=entry.words(reading)) for reading in _readings(claim, entry)]
    picture = wording.preamble(view, study.facts.get("tracer")).partition("\n")[0]
    right, wrong = (
        {
            VISUAL: visual,
            KNOWLEDGE: entry.recalled(value),
            REASONING: entry.reasoning(said),
            ANSWER: said,
        }
        for visual, value, said in zip(
            visuals, (entry.value, entry.rival), (answer, _OTHER[answer]), strict=True
        )
    )
    prompt = prompt_of(picture, entry.question, "yes_no")
    asked = (view, entry.question, prompt, (YES, NO))
    return GoldTrace("facts", name, claim.subject, *asked, right, wrong, claim.finding, facts)


def _readings(claim: Claim, entry: KnowledgeEntry) -> tuple[Any, Any]:
    """Return the true reading, and a misreading that leads to the other answer."""
    if isinstance(claim.value, str):
        return claim.value, _OTHER[claim.value]
    return float(f"{claim.value:.2g}"), entry.value * (0.5 if claim.value > entry.value else 2)


def _description(entry: KnowledgeEntry, statuses: Mapping[str, str]) -> str:
    present = [entry.words(name) for name, state in statuses.items() if state == "present"]
    absent = [entry.words(name) for name in _LOOKED_FOR if statuses.get(name) == "absent"]
    absent = [re.sub("^an? ", "", words) for words in absent]
    sentences = (("There is", present, "and"), ("There is no", absent, "or"))
    return " ".join(f"{start} {_listed(some, joint)}." for start, some, joint in sentences if some)


def _listed(words: list[str], joint: str) -> str:
    return f" {joint} ".join(filter(None, (", ".join(words[:-1]), words[-1])))
