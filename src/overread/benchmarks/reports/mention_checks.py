"""Compare the mentions in an answer with those of its reference. Only clear differences count."""

from collections.abc import Iterable, Iterator, Sequence

from overread.language.labeller import Mention, statuses
from overread.language.reference import ABSENT, INCIDENTAL, PRESENT, Reference
from overread.language.relations import causes_of, covered_by, described_by, implied_by
from overread.language.rules import ruled_out

_DEVICES = "support_devices"
# The others, such as "support devices" and "its tip", may be any device.
_DEVICE_KINDS = {"tube", "line", "implant"}

_SIDES = {"left": {"left"}, "right": {"right"}, "bilateral": {"left", "right"}, None: set()}
# Readers differ by one step, so the middle zone and a moderate grade are never wrong.
_OPPOSITE = {"upper": "lower", "lower": "upper", "small": "large", "large": "small"}
# As in the step benchmark, a false number is at most half or at least double the true one.
_FALSE_RATIO = 2


def fabrications(mentions: Sequence[Mention], reference: Reference) -> list[Mention]:
    """Return the mentions that assert an absent finding, and then those that hedge one."""
    raised = _raised(mentions)
    seen = covered_by(mention.finding for mention in raised)
    causes = causes_of(seen & (reference.shown | implied_by(reference.shown)))
    invented = [
        mention
        for mention in raised
        if _is_absent(mention, reference) and not (mention.is_cause and mention.finding in causes)
    ]
    return sorted(invented, key=lambda mention: mention.status == "uncertain")


def _is_absent(mention: Mention, reference: Reference) -> bool:
    truth = reference.truths.get(mention.finding)
    if mention.finding == _DEVICES and truth == PRESENT:
        return mention.kind in _kinds_beyond([mention], reference.mentions)
    if mention.finding == "fracture" and truth == PRESENT:
        broken = {
            other.kind for other in _raised(reference.mentions) if other.finding == "fracture"
        }
        return bool(broken and mention.kind) and broken.isdisjoint(("", mention.kind))
    if truth == INCIDENTAL:
        # An old fracture in the reference does not excuse a new one, nor a granuloma a mass.
        same = [other for other in reference.mentions if other.finding == mention.finding]
        is_other = mention.is_acute or all(other.kind != mention.kind for other in same)
        return any(other.is_incidental for other in same) and is_other and not mention.is_incidental
    return truth == ABSENT and not mention.is_incidental


def omissions(
    answer: str, mentions: Sequence[Mention], reference: Reference
) -> Iterator[tuple[str, Mention | None]]:
    """Yield each present finding that is neither asserted nor hedged, with its denial if any."""
    denials = [mention for mention in mentions if mention.status == "negative"]
    summarised = (
        ruled_out(answer) if any(mention.status == "uncertain" for mention in mentions) else set()
    )
    raised = [
        mention for mention in _raised(mentions) if not _is_caveat(mention, denials, summarised)
    ]
    # To call a nodule calcified is to call it harmless.
    covered = covered_by(mention.finding for mention in raised if not mention.is_incidental)
    covered |= {"consolidation" for mention in raised if mention.kind == "airspace"}
    if not reference.mentions:
        covered |= {mention.finding for mention in raised}
    agreed = {mention.finding for mention in raised} & reference.shown
    for finding in (name for name, truth in reference.truths.items() if truth == PRESENT):
        denial = next((mention for mention in denials if mention.finding == finding), None)
        is_found = finding in covered or not (denial or agreed.isdisjoint(described_by(finding)))
        if not is_found or (finding == _DEVICES and _kinds_beyond(reference.mentions, mentions)):
            yield finding, denial


def _raised(mentions: Iterable[Mention]) -> list[Mention]:
    return [
        mention for mention in mentions if mention.status != "negative" and not mention.is_unlikely
    ]


def _is_caveat(mention: Mention, denials: Sequence[Mention], summarised: set[str]) -> bool:
    """Tell whether a mention only hedges, in no particular place, what the answer has denied."""
    if mention.status != "uncertain" or mention.is_cause:
        return False
    named = {mention.finding, *implied_by([mention.finding])}
    is_summarised = not (mention.side or mention.zone or named.isdisjoint(summarised))
    is_nowhere = not (mention.side or mention.zone)
    return is_summarised or any(
        contradicts(denial, mention)
        or (
            is_nowhere
            and denial.finding == mention.finding
            and not (denial.is_partial or denial.side)
        )
        for denial in denials
    )


def _kinds_beyond(one: Iterable[Mention], other: Iterable[Mention]) -> set[str]:
    """Return the kinds of device that only the first text has, if the other names its kinds."""
    ours, theirs = (
        {
            mention.kind
            for mention in mentions
            if mention.finding == _DEVICES and mention.status == "positive"
        }
        for mentions in (one, other)
    )
    is_specific = theirs & _DEVICE_KINDS and "any" not in theirs
    return ours & _DEVICE_KINDS - theirs if is_specific else set()


def is_misplaced(claim: Mention, true: Sequence[Mention]) -> bool:
    """Tell whether a claim gives a side or zone, and the reference has the finding elsewhere."""
    sides = {side for mention in true for side in _SIDES[mention.side]}
    if sides and not _SIDES[claim.side] <= sides:
        return True
    is_device = claim.finding == "support_devices"
    return not is_device and _is_opposite(
        claim.zone, (mention.zone for mention in _near(claim, true))
    )


def is_distorted(claim: Mention, true: Sequence[Mention]) -> bool:
    # A device's numbers are its calibre and its distance from a landmark.
    if claim.finding == "support_devices":
        return False
    near = _near(claim, true)
    if _is_opposite(claim.grade, (mention.grade for mention in near)):
        return True
    if not claim.size_mm:
        return False
    ratios = [claim.size_mm / mention.size_mm for mention in near if mention.size_mm]
    return bool(ratios) and all(max(ratio, 1 / ratio) >= _FALSE_RATIO for ratio in ratios)


def contradicts(denied: Mention, asserted: Mention) -> bool:
    """Tell whether a denial covers an assertion: "no large effusion" allows a small one."""
    return (
        denied.finding == asserted.finding
        and not denied.is_partial
        and (denied.kind in (asserted.kind, "any") or denied.finding == "fracture")
        and (
            denied.side in (None, "bilateral") or bool(_SIDES[denied.side] & _SIDES[asserted.side])
        )
        and denied.zone in (None, asserted.zone)
        and denied.grade in (None, asserted.grade)
        and denied.size_mm in (None, asserted.size_mm)
    )


def _near(claim: Mention, true: Sequence[Mention]) -> list[Mention]:
    """Return the true mentions that could be on the claim's side, or all if none could."""
    sides = _SIDES[claim.side]
    near = [
        mention for mention in true if not (sides and mention.side) or sides & _SIDES[mention.side]
    ]
    return near or list(true)


def _is_opposite(claim: str | None, true: Iterable[str | None]) -> bool:
    return claim in _OPPOSITE and set(true) - {None} == {_OPPOSITE[claim]}


def stated(mentions: Iterable[Mention]) -> dict[str, str]:
    """Return an answer's status for each finding, adding the broader ones that it implies.

    Only `positive` is a vote, in both the ensembles and the safety layer.
    """
    said: dict[str, str] = dict(statuses(mentions))
    asserted = (finding for finding, status in said.items() if status == "positive")
    return said | dict.fromkeys(implied_by(asserted), "positive")
