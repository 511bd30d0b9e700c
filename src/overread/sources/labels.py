"""Finding labels in the CheXpert manner, and what to make of the uncertain and the unmentioned."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from overread.errors import BadInputError
from overread.section import Section
from overread.sources.sheets import SheetRow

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
_NUMBERS = {1.0: "present", 0.0: "absent", -1.0: "uncertain"}
_WORDS = {
    **dict.fromkeys(("1.0", "true", "yes", "y", "present", "positive"), "present"),
    **dict.fromkeys(("0.0", "false", "no", "n", "absent", "negative"), "absent"),
    **dict.fromkeys(("-1.0", "uncertain"), "uncertain"),
}
UNLABELLED: dict[str, Any] = {"normal": None, "findings": {}}


class LabelPolicy(Section):
    uncertain: Literal["skip", "present", "absent"] = "skip"
    blank: Literal["skip", "absent"] = "skip"

    def settle(self, states: Mapping[str, str], *, is_normal: bool) -> dict[str, Any]:
        """A study's `normal` and `findings`, from the findings that its labels mention."""
        if self.uncertain != "skip":
            states = {
                name: self.uncertain if state == "uncertain" else state
                for name, state in states.items()
            }
        # A normal film can show a device, and does not say that it shows none.
        diseases = {state for name, state in states.items() if name != "support_devices"}
        is_normal = is_normal and diseases <= {"absent"}
        unmentioned = FINDINGS if self.blank == "absent" else FINDINGS[:-1] if is_normal else ()
        return {
            "normal": True if is_normal else False if "present" in diseases else None,
            "findings": {**dict.fromkeys(unmentioned, "absent"), **states},
        }


def state(row: SheetRow, column: str) -> str | None:
    """None for a blank cell, which means that the finding is not mentioned."""
    if not (text := row.get(column).lower()):
        return None
    if text in _WORDS:
        return _WORDS[text]
    with suppress(BadInputError, KeyError):
        return _NUMBERS[row.number(column)]
    raise row.problem(f"{column} is '{row[column]}'; write 1, 0, -1 or nothing")
