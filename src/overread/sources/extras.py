"""Read the facts that any study can have: its acquisition, its report and the user's columns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from overread.core.errors import BadInputError
from overread.core.facts import ACQUISITION, OWN, Fact
from overread.core.spreadsheets import SheetRow, plain
from overread.imaging.dicom.files import read_dicom, reading
from overread.language.labeller import Mention, mentions

SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}
_PER_YEAR = {"Y": 1, "M": 12, "W": 52, "D": 365}

# Each fact, with the field of a mention that gives it and the values that are clear-cut.
_REPORT_QUALIFIERS = {
    "side": ("side", ("left", "right", "bilateral")),
    "zone": ("zone", ("upper", "lower")),
    "size": ("grade", ("small", "large")),
}


def _name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError("should be in lower case, with _ for a space; any spelling of it is found")
    return name


OwnNames = tuple[Annotated[str, AfterValidator(_name)], ...]


def own_values(row: SheetRow, columns: Sequence[str]) -> dict[str, str | float]:
    """Return each cell that is not blank, as a number if it is one and otherwise in lower case."""
    values: dict[str, str | float] = {}
    for column in filter(row.get, columns):
        values[column] = " ".join(plain(row[column]).split())
        with suppress(BadInputError):
            values[column] = row.number(column)
    return values


def extra_facts(details: Mapping[str, Any]) -> Iterator[Fact]:
    for name, text in details.get("report", {}).items():
        yield Fact("report", name, text, "report")
    for name, value in details.get("own", {}).items():
        yield Fact(OWN, name, value, "table")


def acquisition_facts(path: Path | None, stated: Mapping[str, Any]) -> Iterator[Fact]:
    """Yield the patient's sex and age and the scanner's maker, from a table or a DICOM header.

    Subgroups are made from these facts, and no item is.
    """
    header = _header(path) if path else {}
    for name in ("manufacturer", "sex", "age"):
        for known, provenance in ((stated, "table"), (header, "header")):
            if (value := known.get(name)) is not None and value != "":
                value = " ".join(value.lower().split()) if isinstance(value, str) else value
                yield Fact(ACQUISITION, name, value, provenance, "years" if name == "age" else None)
                break


def _header(path: Path) -> dict[str, Any]:
    with suppress(BadInputError), reading(path):  # as for a PNG, which has none
        header = read_dicom(path, pixels=False, only=("Manufacturer", "PatientSex", "PatientAge"))
        age = re.fullmatch(r"(\d{1,3})([YMWD])", str(header.get("PatientAge") or ""))
        # Anonymisers write 000Y.
        years = int(age[1]) / _PER_YEAR[age[2]] if age else 0
        return {
            "manufacturer": str(header.get("Manufacturer") or "").strip(),
            "sex": SEXES.get(str(header.get("PatientSex") or "").lower()),
            "age": years if 0 < years < 120 else None,
        }
    return {}


def report_facts(report: Mapping[str, str], present: Collection[str]) -> Iterator[Fact]:
    """Yield the side, zone and size that a report clearly gives each finding in `present`."""
    text = "\n".join(report[name] for name in ("body", "findings", "impression") if name in report)
    in_report = mentions(text) if present and text else []
    for finding in sorted(present):
        of_finding = [
            mention
            for mention in in_report
            if mention.finding == finding and mention.status != "negative"
        ]
        # A doubted second focus would make "only on the left" unsure too.
        if (
            finding != "support_devices"
            and of_finding
            and all(mention.status == "positive" for mention in of_finding)
        ):
            for name, value in _agreed(of_finding):
                yield Fact(f"finding:{finding}", name, value, "report")


def _agreed(of_finding: list[Mention]) -> Iterator[tuple[str, str]]:
    for name, (field, clear) in _REPORT_QUALIFIERS.items():
        said = {getattr(mention, field) for mention in of_finding}
        if name == "side" and ("bilateral" in said or said >= {"left", "right"}):
            yield name, "bilateral"
        # A mention that does not say may be of another focus.
        elif len(said) == 1 and (value := said.pop()) in clear:
            yield name, value
