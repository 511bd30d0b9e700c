"""Read CheXpert-style finding labels, and decide what uncertain and blank ones mean."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from overread.config.section import Section
from overread.core.errors import BadInputError
from overread.core.spreadsheets import SheetRow, plain
from overread.language.mention import FINDINGS as FINDINGS
from overread.sources import Listing

_NUMBERS = {1.0: "present", 0.0: "absent", -1.0: "uncertain"}
_WORDS = {
    **dict.fromkeys(("1.0", "true", "yes", "y", "present", "positive", "pos", "+"), "present"),
    **dict.fromkeys(("0.0", "false", "no", "n", "absent", "negative", "neg"), "absent"),
    **dict.fromkeys(("-1.0", "uncertain", "?", "possible", "equivocal"), "uncertain"),
}
# The words for each value of each qualifier of a finding.
QUALIFIERS: dict[str, dict[str, tuple[str, ...]]] = {
    "side": {
        "left": ("left", "l", "lingula"),
        "right": ("right", "r"),
        "bilateral": ("bilateral", "both"),
    },
    "zone": {"upper": ("upper", "apex", "upper lobe"), "lower": ("lower", "base", "lower lobe")},
    "size": {"small": ("small", "mild"), "large": ("large", "severe")},
}
UNLABELLED: dict[str, Any] = {"normal": None, "findings": {}}


class LabelPolicy(Section):
    uncertain: Literal["skip", "present", "absent"] = "skip"
    """What a label of -1 means. `skip` makes no statement."""
    blank: Literal["skip", "absent"] = "skip"
    """What an unmentioned finding means."""

    def settle(
        self, states: Mapping[str, str], *, is_normal: bool, user_findings: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Return a study's `normal` and `findings`, given the findings that its labels mention."""
        if self.uncertain != "skip":
            states = {
                name: self.uncertain if state == "uncertain" else state
                for name, state in states.items()
            }
        # A normal film can show a device, and does not say that it shows none.
        diseases = {state for name, state in states.items() if name != "support_devices"}
        is_normal = is_normal and diseases <= {"absent"}
        unmentioned: Sequence[str] = FINDINGS[:-1] if is_normal else ()
        if self.blank == "absent":
            unmentioned = (*FINDINGS, *user_findings)
        return {
            "normal": True if is_normal else False if "present" in diseases else None,
            "findings": {**dict.fromkeys(unmentioned, "absent"), **states},
        }

    def settle_votes(
        self, readings: Sequence[tuple[Mapping[str, str], bool]], user_findings: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Settle a study's labels from each reader's findings and verdict of normal."""
        if len(readings) == 1:
            return self.settle(
                readings[0][0], is_normal=readings[0][1], user_findings=user_findings
            )
        states, votes = by_vote([states for states, _ in readings])
        settled = self.settle(
            states,
            is_normal=all(is_normal for _, is_normal in readings),
            user_findings=user_findings,
        )
        return settled | {"readers": float(len(readings)), "votes": votes}


def state(row: SheetRow, column: str) -> str | None:
    """Read a label's cell. A blank one, which does not mention the finding, gives None."""
    if not (text := row.get(column).lower()):
        return None
    if text in _WORDS:
        return _WORDS[text]
    with suppress(BadInputError, KeyError):
        return _NUMBERS[row.number(column)]
    raise row.problem(f"{column} is '{row[column]}'; write 1, 0, -1 or nothing")


def qualifiers(mentions: Sequence[Collection[str]]) -> dict[str, str]:
    """Return the qualifiers of a finding as a whole, given the words that qualify each mention."""
    agreed = {}
    for name, values in QUALIFIERS.items():
        per_mention = [
            {value for value, words in values.items() if not set(words).isdisjoint(mention)}
            for mention in mentions
        ]
        stated = set().union(*per_mention)
        if name == "side" and ("bilateral" in stated or len(stated) > 1):
            agreed[name] = "bilateral"
        elif len(stated) == 1 and all(per_mention) and not _spills(name, mentions):
            agreed[name] = stated.pop()
    return agreed


def _spills(name: str, mentions: Sequence[Collection[str]]) -> bool:
    """Tell whether other words put a finding between, or beyond, the values that were named."""
    between = {
        "zone": {"middle lobe", "lingula", "hilum", "diffuse", "scattered"},
        "size": {"moderate", "borderline"},
    }
    return any(not between.get(name, set()).isdisjoint(mention) for mention in mentions)


def qualifiers_in(row: SheetRow, finding: str) -> dict[str, str]:
    """Read qualifiers from the columns `FINDING_side`, `FINDING_zone` and `FINDING_size`."""
    stated = {}
    for name, values in QUALIFIERS.items():
        word = plain(row.get(column := f"{finding}_{name}"))
        value = next((value for value, words in values.items() if word in words), None)
        if value:
            stated[name] = value
        elif word and word not in ("middle", "mid", "diffuse", "moderate"):
            raise row.problem(f"{column} is '{row[column]}'; write {', '.join(values)} or nothing")
    return stated


def any_of(states: Collection[str | None]) -> str | None:
    """Combine the columns of one finding. It is absent only if every column says so."""
    return next(
        (candidate for candidate in ("present", "uncertain", None) if candidate in states), "absent"
    )


def by_vote(readings: Sequence[Mapping[str, str]]) -> tuple[dict[str, str], dict[str, float]]:
    """Return each finding's state and how many readers saw it.

    It is present if most saw it, absent if all denied it, and else uncertain.
    """
    states, votes = {}, {}
    for name in sorted({name for reading in readings for name in reading}):
        said = [reading.get(name) for reading in readings]
        votes[name] = float(said.count("present"))
        if 2 * votes[name] > len(said):
            states[name] = "present"
        elif set(said) == {"absent"}:
            states[name] = "absent"
        elif not set(said) <= {"absent", None}:
            states[name] = "uncertain"
    return states, votes


def count_disputes(listing: Listing) -> None:
    disputed = sum(
        any(0 < count < entry.details["readers"] for count in entry.details["votes"].values())
        for entry in listing.entries
        if "votes" in entry.details
    )
    listing.count(
        disputed,
        "studies have readers who disagree; a finding that only half or fewer saw is uncertain,"
        " and 'facts' keeps the votes",
    )
