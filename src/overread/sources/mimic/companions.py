"""Read sex, age and race from MIMIC-IV, and boxes from MS-CXR."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from overread.core.errors import BadInputError, suggest
from overread.core.spreadsheets import plain, read_sheet
from overread.language.mention import FINDINGS
from overread.sources import Reject, films
from overread.sources.walk import find_table, need_table

_NO_RACE = ("", "unknown", "unable to obtain", "patient declined to answer")
_BOX = ("x", "y", "w", "h")


@dataclass(slots=True)
class Person:
    sex: str | None
    birth_year: int
    races: Counter[str] = field(default_factory=Counter)

    def at(self, year: int | None) -> dict[str, Any]:
        """Return sex, age and race. Race is what most stays record, and is unknown on a tie."""
        first, second, *_ = (*self.races.most_common(2), (None, 0), (None, 0))
        return {
            "sex": self.sex,
            "age": None if year is None else float(year - self.birth_year),
            "race": first[0] if first[1] > second[1] else None,
        }


def year_of(date: str) -> int | None:
    """Read the year of YYYYMMDD, even after a spreadsheet has made it a number or a date."""
    if year := re.fullmatch(r"(\d{4})-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.](\d{4})", date):
        return int(year[1] or year[2])
    digits = re.sub(r"\D", "", re.sub(r"(?i)E\+0?7$|[.,]00?$", "", date))
    is_whole = len(digits) == 8 or (len(digits) >= 4 and "E" in date.upper())
    return int(digits[:4]) if is_whole else None


def read_mimic_iv(root: Path) -> dict[int, Person]:
    folder = next((root / name for name in ("hosp", "core") if (root / name).is_dir()), root)
    columns = ("subject_id", "gender", "anchor_age", "anchor_year")
    people = {
        row.whole_number("subject_id"): Person(
            films.sex(row["gender"]),
            round(row.number("anchor_year") - row.number("anchor_age")),
        )
        for row in read_sheet(need_table(folder, "patients.csv.gz", "patients.csv"), columns)
    }
    admissions = find_table(folder, "admissions.csv")
    for row in read_sheet(admissions, ["subject_id"], ("race", "ethnicity")) if admissions else ():
        # Subgroups follow a dash or a slash.
        race = re.split(" - |/| or latino", plain(row.get("race") or row.get("ethnicity")))[
            0
        ].strip()
        if race not in _NO_RACE and (person := people.get(row.whole_number("subject_id"))):
            person.races[race] += 1
    return people


def read_ms_cxr(path: Path, rejects: list[Reject]) -> dict[str, dict[str, Any]]:
    """Read each film's boxes as shares of the full-size image, so that they fit a resized copy."""
    table = need_table(path, "MS_CXR_Local_Alignment CSV", "ms_cxr*.csv") if path.is_dir() else path
    by_image: dict[str, dict[str, Any]] = defaultdict(lambda: {"boxes": []})
    for row in read_sheet(
        table, ("dicom_id", "category_name", *_BOX, "image_width", "image_height"), ["split"]
    ):
        try:
            finding = "_".join(row["category_name"].lower().split())
            if finding not in FINDINGS:
                raise row.problem(
                    f"unknown finding '{row['category_name']}'; {suggest(finding, FINDINGS)}"
                )
            width, height = row.number("image_width"), row.number("image_height")
            box = [finding, films.box_corners(row, _BOX, width, height)]
        except BadInputError as error:
            rejects.append(Reject.of(error))
            continue
        film = by_image[row["dicom_id"].lower()]
        film["boxes_aspect"] = width / height
        if row.get("split"):
            film["split"] = row["split"].lower()
        if box not in film["boxes"]:
            film["boxes"] = sorted([*film["boxes"], box])
    return by_image


def with_boxes(labelled: dict[str, Any], boxed: dict[str, Any] | None) -> dict[str, Any]:
    """Add boxes to labels. A finding that a radiologist boxed is present, whatever the label."""
    if not boxed:
        return labelled
    present = {finding: "present" for finding, _ in boxed["boxes"]}
    # If the label "normal" was wrong, the absences that it implied are in doubt too.
    return {
        "normal": False,
        "findings": ({} if labelled["normal"] else labelled["findings"]) | present,
        **boxed,
    }
