"""Find statements that a tube or line ends in the wrong place."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from overread.language.mention import Mention, Status
from overread.language.scope import REACH, Cues
from overread.language.terms import Term, read_terms, vocabulary

MISPLACED = "misplaced_device"


def device_of(terms: Sequence[Term]) -> str | None:
    """Return the kind of the last tube or line that the terms name, or `other`."""
    if not any(map(_is_device, terms)):
        return None
    named = (term for _, term in reversed(_device_terms(terms)) if term.has("device"))
    return next((term.roles["device"] for term in named), "other")


def misplacements(terms: Sequence[Term], cues: Cues, last_device: str | None) -> Iterator[Mention]:
    """Yield a mention for each tip that is said to lie in a wrong place.

    `last_device` is the device that "its tip" refers to, if the sentence names none.
    """
    device_terms, wrong_sites = _device_terms(terms), vocabulary("devices")["wrong_sites"]
    for number, (index, term) in enumerate(device_terms):
        # "Not far enough" holds its own denial.
        is_denied = cues[index] not in (None, "doubtful", "unchanged") and not (
            terms[index].has("before") and term.roles.get("site") == "any"
        )
        if not term.has("site") or is_denied:
            continue
        before = terms[max(index - REACH, 0) : index]
        # In "the tube is in place, and there is an opacity in the left lung" the site is not its.
        others = [
            offset
            for offset, term in enumerate(before)
            if term.has("finding") and not _is_device(term)
        ]
        nearby = [term for _, term in device_terms[max(number - REACH, 0) : number]]
        is_of_earlier = terms[0].words in (("it",), ("its",)) or any(
            term.has("ends", "coils") for term in nearby
        )
        device = device_of([*before[max(others, default=-1) + 1 :], terms[index]])
        site = term.roles["site"]
        device = device or (
            last_device if (is_of_earlier or site == "any") and not others else None
        )
        # A feeding tube passes through the esophagus on its way.
        goes_on = any(
            term.has("ends", "site") for _, term in device_terms[number + 1 : number + REACH]
        )
        goes_on = goes_on and not any(term.has("coils") for term in nearby[-5:])
        is_wrong = site in wrong_sites.get(device, ()) and not (goes_on and site == "esophagus")
        if device and (
            site == "any" or (is_wrong and not any(term.has("landmark") for term in nearby[-4:]))
        ):
            status: Status = "uncertain" if cues[index] == "doubtful" else "positive"
            yield Mention(MISPLACED, status, term.start, term.end)


def _device_terms(terms: Sequence[Term]) -> list[tuple[int, Term]]:
    """Read the terms again with devices.yaml, and pair each new term with its old index."""
    parts = [" ".join(term.words) for term in terms]
    starts = list(accumulate((len(part) + 1 for part in parts), initial=0))
    text, device_terms = " ".join(parts), []
    for term in read_terms(text, 0, len(text), ("devices",)):
        first, last = (
            bisect_right(starts, position) - 1 for position in (term.start, term.end - 1)
        )
        device_terms.append((first, replace(term, start=terms[first].start, end=terms[last].end)))
    return device_terms


def _is_device(term: Term) -> bool:
    name = term.roles.get("finding", "")
    return name.startswith("support_devices") or term.words in (("line",), ("ng",))
