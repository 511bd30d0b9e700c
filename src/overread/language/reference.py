"""Combine a film's labels and its report into one status for each finding."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

from overread.language.labeller import FINDINGS, Labeller, Mention, all_mentions, statuses
from overread.language.relations import all_findings, implied_by, incidental_findings, look_alikes
from overread.language.rules import ruled_out
from overread.language.unplaced import describes_film

PRESENT, ABSENT, UNCERTAIN, INCIDENTAL = "present", "absent", "uncertain", "incidental"
_STATES = {"positive": PRESENT, "uncertain": UNCERTAIN, "negative": ABSENT}
_DISEASES = tuple(finding for finding in FINDINGS if finding != "support_devices")


@dataclass(frozen=True)
class Reference:
    text: str | None
    # What the labels or the report say: present, absent or uncertain. The rest is unmentioned.
    statuses: Mapping[str, str]
    mentions: Sequence[Mention] = ()
    # The findings that its source's labels cover, whether or not they mention them of this film.
    labelled: Collection[str] = ()

    @cached_property
    def is_whole_report(self) -> bool:
        return bool(self.mentions) or describes_film(self.text or "")

    @cached_property
    def _said(self) -> dict[str, str]:
        """Return the stored statuses, with the further findings that the rules read in the report.

        A frozen benchmark version stores only the findings that the rules knew when it was built.
        """
        further = {
            finding: state
            for finding, state in _states_of(self.mentions).items()
            if finding not in FINDINGS
        }
        return further | dict(self.statuses)

    @cached_property
    def shown(self) -> set[str]:
        """Return the findings that are, or may be, on the film."""
        return {finding for finding, state in self._said.items() if state != ABSENT}

    @cached_property
    def truths(self) -> dict[str, str]:
        """Return the status that an answer is graded against, for each finding that can be checked.

        A report or a set of labels names what matters, so a finding that it leaves out is absent.
        """
        grave = {mention.finding for mention in self.mentions if _is_grave(mention)}
        slight = {mention.finding for mention in self.mentions if mention.is_incidental} - grave
        shown = self.shown - slight
        implied, truths = implied_by(shown), {}
        # A diagnosis that is only offered as the cause of one thing excuses nothing else.
        seen = {mention.finding for mention in self.mentions if not mention.is_cause} | {*FINDINGS}
        alike = self.shown - ({mention.finding for mention in self.mentions} - seen)
        for finding in dict.fromkeys((*all_findings(), *self.labelled)):
            is_labelled = finding in self.labelled
            if finding in slight & self.shown or (
                finding in incidental_findings() and not is_labelled
            ):
                truths[finding] = INCIDENTAL
            elif finding in self._said:
                truths[finding] = self._said[finding]
            elif finding in implied or not alike.isdisjoint(look_alikes(finding)):
                truths[finding] = UNCERTAIN
            elif is_labelled or self.is_whole_report:
                truths[finding] = ABSENT
        return truths


def reference_of(
    text: str | None,
    known: Mapping[str, str] = MappingProxyType({}),
    *,
    is_normal: bool | None = None,
    blank_is_absent: bool = False,
    labeller: Labeller = all_mentions,
    labelled: Collection[str] = (),
) -> Reference:
    """Build a film's reference. `known` holds the source's labels, which win over the text."""
    mentions = tuple(labeller(text)) if text else ()
    named = _states_of(mentions)
    blank = FINDINGS if blank_is_absent else _DISEASES if is_normal else ruled_out(text or "")
    states = {**dict.fromkeys(blank, ABSENT), **named, **known}
    shown = {finding for finding, state in states.items() if state != ABSENT}
    implied = implied_by(shown)

    def is_sure(finding: str) -> bool:
        # A report that denies a finding by name has told it from its look-alikes. A label has not.
        is_told_apart = named.get(finding) == ABSENT or shown.isdisjoint(look_alikes(finding))
        return finding in shown or (is_told_apart and finding not in implied)

    sure = {name: state for name, state in states.items() if is_sure(name)}
    return Reference(text, sure, mentions, frozenset({*labelled, *known}))


def _states_of(mentions: Sequence[Mention]) -> dict[str, str]:
    # That one tube is gone does not say that the film shows no device.
    whole = (
        mention
        for mention in mentions
        if not (mention.is_partial and mention.finding == "support_devices")
    )
    return {finding: _STATES[status] for finding, status in statuses(whole).items()}


def _is_grave(mention: Mention) -> bool:
    return mention.status != "negative" and not mention.is_incidental
