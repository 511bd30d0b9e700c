"""Read lists of patients as a user writes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from overread.core.spreadsheets import column_key, read_header, read_sheet, read_text
from overread.core.workbooks import is_workbook

_HEADERS = ("patient_id", "subject_id", "patient", "mrn")


def read_patient_ids(path: Path) -> list[str]:
    """Read one id from each line, or the patient column of a table."""
    if is_workbook(path):
        names = read_header(path, [_HEADERS])
        column = next(name for name in _HEADERS if column_key(name) in map(column_key, names))
        return [row[column] for row in read_sheet(path, [column])]
    lines = read_text(path).splitlines()
    cells = {column_key(cell) for line in lines[:50] for cell in re.split(r"[,;\t|]", line)}
    if header := next((name for name in _HEADERS if column_key(name) in cells), None):
        return [row[header] for row in read_sheet(path, [header])]
    return [name for line in lines if (name := line.strip(' \t,;"'))]


@dataclass(frozen=True)
class Patients:
    ids: frozenset[str]

    @classmethod
    def of(cls, ids: Iterable[str]) -> "Patients":
        return cls(frozenset(map(plain_id, ids)))

    def has(self, source: str, patient: str) -> bool:
        """Tell whether a patient is listed, with or without the source's prefix."""
        forms = (patient, f"{source}:{patient}", f"{source}:{plain_id(patient)}")
        return not self.ids.isdisjoint(map(plain_id, forms))


def plain_id(patient: str) -> str:
    """Normalise an id, so that 13, 00000013 and 13.0 match, as do 10000032 and p10000032."""
    number = re.fullmatch(r"0*(\d+)(?:\.0)?|p(\d{8})", patient)
    return (number[1] or number[2]) if number else patient.casefold()
