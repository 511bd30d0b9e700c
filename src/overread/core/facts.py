"""Define typed facts, which are all that a benchmark may know about a study."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from overread.core.tables import Row

Value = str | float | tuple[float, ...]
STUDY = "study"
# The subject of the user's `own_facts`, kept apart so that no name can clash.
OWN = "own"
# The patient and the scanner, as subgroups need them, and the shape of a film.
ACQUISITION = "acquisition"
# The groups that a table puts a patient in, by attribute.
GROUPS = "groups"
# The kind of subject that is a report which a model generated: its `model`, `decoding` and `text`.
DRAFT = "draft"
# How many of a study's largest lesions have their looks measured.
DESCRIBED_LESIONS = 10


@dataclass(frozen=True)
class Fact:
    subject: str
    name: str
    value: Value
    provenance: str
    unit: str | None = None

    def row(self, study_id: str) -> Row:
        value = self.value
        column = (
            "text" if isinstance(value, str) else "vector" if isinstance(value, tuple) else "number"
        )
        return {
            "study_id": study_id,
            "subject": self.subject,
            "name": self.name,
            column: value,
            "unit": self.unit,
            "provenance": self.provenance,
        }


@dataclass(frozen=True)
class Study:
    """A row of `studies` with its facts, by subject and then by name."""

    study_id: str
    patient_id: str
    source: str
    modality: str
    content_hash: str
    subjects: dict[str, dict[str, Any]]
    # The side at which the run draws its views, if that is known.
    view_size: int | None = None

    @property
    def facts(self) -> dict[str, Any]:
        return self.subjects.get(STUDY, {})

    def parts(self, kind: str) -> dict[str, dict[str, Any]]:
        """Return the subjects of one kind: `parts("lesion")["2"]` holds the facts of `lesion:2`."""
        return {
            subject.removeprefix(f"{kind}:"): facts
            for subject, facts in self.subjects.items()
            if subject.startswith(f"{kind}:")
        }


def join_facts(
    studies: Iterable[Row], facts: Iterable[Row], view_size: int | None = None
) -> list[Study]:
    known: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for fact in facts:
        value = next(fact[key] for key in ("text", "number", "vector") if fact.get(key) is not None)
        known[fact["study_id"]][fact["subject"]][fact["name"]] = value
    return [
        Study(
            row["study_id"],
            row["patient_id"],
            row["source"],
            row["modality"],
            row["content_hash"],
            dict(known[row["study_id"]]),
            view_size,
        )
        for row in studies
    ]
