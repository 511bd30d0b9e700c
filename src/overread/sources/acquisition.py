"""Who was scanned, and on whose scanner. Subgroups are made from these facts, and no item is."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from overread.core.errors import BadInputError
from overread.core.facts import ACQUISITION, Fact
from overread.imaging.dicom.files import read_dicom, reading

SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}
_PER_YEAR = {"Y": 1, "M": 12, "W": 52, "D": 365}


def acquisition_facts(path: Path | None, stated: Mapping[str, Any]) -> Iterator[Fact]:
    """What a table has `stated`, or else the header of a DICOM file."""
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
