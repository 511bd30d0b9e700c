"""What is known of a film: its source's labels and its report, as one status for each finding."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from overread.language.labeller import FINDINGS, Labeller, Mention, mentions, statuses
from overread.language.rules import ruled_out
from overread.language.terms import vocabulary
from overread.language.wording import load_wording

_STATES = {"positive": "present", "uncertain": "uncertain", "negative": "absent"}
_DISEASES = tuple(finding for finding in FINDINGS if finding != "support_devices")


@dataclass(frozen=True)
class Reference:
    text: str | None
    # present, absent or uncertain; a finding that is not here is unmentioned.
    statuses: Mapping[str, str]
    mentions: Sequence[Mention] = ()


def reference_of(
    text: str | None,
    known: Mapping[str, str] = MappingProxyType({}),
    *,
    is_normal: bool | None = None,
    blank_is_absent: bool = False,
    labeller: Labeller = mentions,
) -> Reference:
    """`known` holds the source's own labels, which win over what the text says."""
    found = tuple(labeller(text)) if text else ()
    # That one tube is gone does not say that the film shows no device.
    whole = (each for each in found if not (each.is_partial and each.finding == "support_devices"))
    named = {finding: _STATES[status] for finding, status in statuses(whole).items()}
    blank = FINDINGS if blank_is_absent else _DISEASES if is_normal else ruled_out(text or "")
    states = {**dict.fromkeys(blank, "absent"), **named, **known}
    shown = {finding for finding, state in states.items() if state != "absent"}
    implied = implied_by(shown)

    def is_sure(finding: str) -> bool:
        # A report that denies a finding by name has told it from its look-alikes. A label has not.
        is_told_apart = named.get(finding) == "absent" or shown.isdisjoint(_look_alikes()[finding])
        return finding in shown or (is_told_apart and finding not in implied)

    # A source can label findings that no labeller reads, and an answer cannot be held to those.
    sure = {name: states[name] for name in FINDINGS if name in states and is_sure(name)}
    return Reference(text, sure, found)


def implied_by(findings: Iterable[str]) -> set[str]:
    """The broader findings that these are instances of: a consolidation is an opacity."""
    broader = vocabulary("findings")["implies"]
    return {broader[finding] for finding in findings if finding in broader}


@cache
def _look_alikes() -> dict[str, tuple[str, ...]]:
    return {name: finding.overlaps for name, finding in load_wording().findings.items()}
