"""Hold one film's reference, with the stratum and groups that the marts slice it by."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from overread.benchmarks.reports.own_findings import askable, read_as
from overread.benchmarks.reports.settings import ReportSettings
from overread.core.facts import GROUPS, Study
from overread.core.hashing import draw
from overread.core.tables import Row
from overread.language.labeller import FINDINGS, Labeller
from overread.language.reference import ABSENT, PRESENT, Reference, reference_of

UNMENTIONED = "unmentioned"


@dataclass(frozen=True)
class ReferenceFilm:
    study_id: str
    patient_id: str
    source: str
    reference: Reference
    stratum: str
    # Its group under each attribute, such as `female` under `sex`.
    groups: Mapping[str, str]

    @property
    def statuses(self) -> dict[str, str]:
        """Return the status of each finding that a query may name."""
        said = self.reference.statuses
        return {name: said[name] for name in askable(self.reference.labelled) if name in said}

    def having(self, status: str) -> list[str]:
        return [name for name, stated in self.statuses.items() if stated == status]

    @property
    def is_checkable(self) -> bool:
        return not {PRESENT, ABSENT}.isdisjoint(self.reference.truths.values())


@dataclass(frozen=True)
class SourceLabels:
    """What a source's labels cover."""

    findings: frozenset[str]
    # Whether they say which films are normal.
    has_normal: bool

    @classmethod
    def of(cls, studies: Iterable[Study]) -> Self:
        findings, has_normal = set[str](), False
        for study in studies:
            findings.update(map(read_as, study.parts("finding")))
            has_normal = has_normal or study.facts.get("overall") == "normal"
        return cls(frozenset(findings), has_normal)


def reference_film(
    study: Study,
    settings: ReportSettings,
    labeller: Labeller,
    labels: SourceLabels,
) -> ReferenceFilm:
    report = study.subjects.get("report", {})
    text = "\n".join(report[name] for name in ("body", "findings", "impression") if name in report)
    overall = study.facts.get("overall")
    reference = reference_of(
        text or None,
        {read_as(name): facts["state"] for name, facts in study.parts("finding").items()},
        is_normal=None if overall is None else overall == "normal",
        blank_is_absent=settings.blank == "absent",
        labeller=labeller,
        labelled=labels.findings,
    )
    film = ReferenceFilm(
        *(study.study_id, study.patient_id, study.source, reference, ""),
        {**_groups(study.facts, settings.age_split_years), **study.subjects.get(GROUPS, {})},
    )
    may_be_normal = overall == "normal" or not (labels.has_normal or _has_disease(reference))
    return replace(film, stratum=_stratum(film.statuses, may_be_normal))


def _has_disease(reference: Reference) -> bool:
    present = {name for name, truth in reference.truths.items() if truth == PRESENT}
    return bool(present - {"support_devices"})


def _stratum(statuses: Mapping[str, str], may_be_normal: bool) -> str:
    # As with CheXpert's "no finding", a device does not make a film abnormal.
    diseases = {status for name, status in statuses.items() if name != "support_devices"}
    if may_be_normal and diseases == {"absent"}:
        return "normal"
    count = sum(status == "present" for status in statuses.values())
    return "4+" if count > 3 else "2-3" if count > 1 else "1" if count else "other"


def _groups(facts: Mapping[str, Any], split_years: int) -> dict[str, str]:
    groups = {name: facts[name] for name in ("sex", "race") if name in facts}
    if "age" in facts:
        is_younger = facts["age"] < split_years
        groups["age_band"] = f"under {split_years}" if is_younger else f"{split_years} or over"
    return groups


def film_rows(
    film: ReferenceFilm, seed: int, weight: float = 1.0, subsample_weight: float | None = 1.0
) -> dict[str, list[Row]]:
    """Make a film's rows of `reference_reports` and `reference_findings`."""
    report = {
        "study_id": film.study_id,
        "patient_id": film.patient_id,
        "source": film.source,
        "text": film.reference.text,
        "stratum": film.stratum,
        "weight": weight,
        "subsample_weight": subsample_weight,
        "half": "fit" if draw(seed, "half", film.patient_id) < 0.5 else "test",
        "groups": json.dumps(film.groups, sort_keys=True),
    }
    statuses, labelled = film.reference.statuses, film.reference.labelled
    findings = [
        {
            "study_id": film.study_id,
            "finding": name,
            "status": statuses.get(name, UNMENTIONED),
            "is_labelled": name in labelled,
        }
        for name in dict.fromkeys((*FINDINGS, *sorted({*labelled, *statuses})))
    ]
    return {"reference_reports": [report], "reference_findings": findings}


def films_from_rows(
    reports: Iterable[Row], findings: Iterable[Row], labeller: Labeller
) -> dict[str, ReferenceFilm]:
    """Rebuild the films from their rows, by study.

    The statuses are the stored ones, since a frozen version fixes them.
    """
    statuses: dict[str, dict[str, str]] = defaultdict(dict)
    labelled: dict[str, set[str]] = defaultdict(set)
    for row in findings:
        if row["status"] != UNMENTIONED:
            statuses[row["study_id"]][row["finding"]] = row["status"]
        if row.get("is_labelled"):
            labelled[row["study_id"]].add(row["finding"])

    def film(row: Row) -> ReferenceFilm:
        study_id, mentions = row["study_id"], tuple(labeller(row["text"] or ""))
        reference = Reference(row["text"], statuses[study_id], mentions, labelled[study_id])
        ids = (study_id, row["patient_id"], row["source"])
        return ReferenceFilm(*ids, reference, row["stratum"], json.loads(row["groups"]))

    return {row["study_id"]: film(row) for row in reports}
