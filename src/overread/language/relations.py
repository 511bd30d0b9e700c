"""Look up how findings relate to one another in diagnoses.yaml."""

from collections.abc import Iterable
from functools import cache

from overread.language.mention import FINDINGS
from overread.language.terms import vocabulary
from overread.language.wording import load_wording


@cache
def all_findings() -> tuple[str, ...]:
    """Return every finding that the rules read, with CheXpert's 13 first."""
    return (*FINDINGS, *vocabulary("diagnoses")["phrases"]["finding"])


@cache
def incidental_findings() -> frozenset[str]:
    return frozenset(vocabulary("diagnoses")["incidental"])


def implied_by(findings: Iterable[str]) -> set[str]:
    """Return the broader findings that these imply: a consolidation is an opacity."""
    broader = vocabulary("diagnoses")["implies"]
    implied = {broader[finding] for finding in findings if finding in broader}
    return implied | implied_by(implied) if implied else implied


def covered_by(findings: Iterable[str]) -> set[str]:
    """Return the findings that count as mentioned once a text names these."""
    named = set(findings)
    named |= _related("stands_for", named)
    return named | implied_by(named)


def described_by(finding: str) -> set[str]:
    """Return the specific findings that can stand for this broad one when a report names both."""
    return _related("described_by", [finding])


def causes_of(findings: Iterable[str]) -> set[str]:
    named = set(findings)
    return _related("causes", named | implied_by(named))


@cache
def look_alikes(finding: str) -> frozenset[str]:
    """Return the findings that a reader could fairly mistake for this one."""
    worded = load_wording().findings.get(finding)
    return frozenset(_related("look_alikes", [finding]).union(worded.overlaps if worded else ()))


def _related(relation: str, findings: Iterable[str]) -> set[str]:
    others = vocabulary("diagnoses")[relation]
    return {other for finding in findings for other in others.get(finding, ())}
