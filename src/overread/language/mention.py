"""Define what a labeller returns: a mention for each place where a text speaks of a finding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

# CheXpert's 13, which label tables have. diagnoses.yaml holds the others that the rules read.
FINDINGS = (
    "atelectasis",
    "cardiomegaly",
    "consolidation",
    "edema",
    "enlarged_cardiomediastinum",
    "fracture",
    "lung_lesion",
    "lung_opacity",
    "pleural_effusion",
    "pleural_other",
    "pneumonia",
    "pneumothorax",
    "support_devices",
)
# What other people's tables call some of them.
OTHER_NAMES = {
    "lung_lesion": ("nodule", "mass"),
    "lung_opacity": (
        "opacity",
        "airspace opacity",
        "infiltration",
        "infiltrate",
        "ground glass opacities",
    ),
    "pleural_effusion": ("effusion",),
    "pleural_other": ("pleural thickening",),
}
Status = Literal["positive", "uncertain", "negative"]
# The strongest first.
STATUSES: tuple[Status, ...] = ("positive", "uncertain", "negative")


@dataclass(frozen=True, slots=True)
class Mention:
    """A finding as a text names it, with its place in that text."""

    finding: str
    status: Status
    # Characters of the text as it was given.
    start: int
    end: int
    # left, right or bilateral
    side: str | None = None
    # upper, middle, lower or multiple
    zone: str | None = None
    # small, moderate, large or mixed
    grade: str | None = None
    size_mm: float | None = None
    # A denial of only some kinds: "no displaced fracture", "no other nodule".
    is_partial: bool = False
    # Which of a broad finding's kinds is named, such as `nodule` or `mass`.
    kind: str = ""
    # Of long standing or too slight to matter, as an old fracture is.
    is_incidental: bool = False
    # Said to be acute, displaced or new.
    is_acute: bool = False
    # Offered as the cause of something that was seen.
    is_cause: bool = False
    # A hedge that leans to a denial.
    is_unlikely: bool = False


Labeller = Callable[[str], list[Mention]]


def statuses(mentions: Iterable[Mention]) -> dict[str, Status]:
    """Return each finding's strongest status. A denial does not cancel an assertion."""
    pairs = {(mention.finding, mention.status) for mention in mentions}
    return {
        finding: status
        for finding in sorted({finding for finding, _ in pairs})
        for status in reversed(STATUSES)
        if (finding, status) in pairs
    }
