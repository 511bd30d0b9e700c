"""A case: one film's reference, with what the marts slice it by."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from overread.benchmarks.reports.detection import Reference, reference_of
from overread.benchmarks.reports.settings import ReportSettings
from overread.core.facts import Study
from overread.core.hashing import draw
from overread.core.tables import Row
from overread.language.labeller import FINDINGS, Labeller


@dataclass(frozen=True)
class ReferenceFilm:
    study_id: str
    patient_id: str
    source: str
    reference: Reference
    stratum: str
    # Its group under each attribute, such as `female` under `sex`.
    groups: Mapping[str, str]

    def having(self, status: str) -> list[str]:
        return [name for name in FINDINGS if self.reference.statuses.get(name) == status]

    @property
    def is_checkable(self) -> bool:
        return bool(self.having("present") or self.having("absent"))


def reference_film(
    study: Study,
    settings: ReportSettings,
    labeller: Labeller,
    has_labels: bool,
    groups: Mapping[str, str] | None = None,
) -> ReferenceFilm:
    """`has_labels`: whether its source says which of its films are normal."""
    report = study.subjects.get("report", {})
    text = "\n".join(report[name] for name in ("body", "findings", "impression") if name in report)
    overall = study.facts.get("overall")
    reference = reference_of(
        text or None,
        {name: facts["state"] for name, facts in study.parts("finding").items()},
        is_normal=None if overall is None else overall == "normal",
        blank_is_absent=settings.blank == "absent",
        labeller=labeller,
    )
    return ReferenceFilm(
        study.study_id,
        study.patient_id,
        study.source,
        reference,
        _stratum(reference.statuses, overall == "normal" or not has_labels),
        {**_groups(study.facts, settings.age_split_years), **(groups or {})},
    )


def labels_normality(studies: Iterable[Study]) -> bool:
    return any(study.facts.get("overall") == "normal" for study in studies)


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
    case: ReferenceFilm, seed: int, weight: float = 1.0, subsample_weight: float | None = 1.0
) -> dict[str, list[Row]]:
    """Its rows of `reference_reports` and `reference_findings`."""
    report = {
        "study_id": case.study_id,
        "patient_id": case.patient_id,
        "source": case.source,
        "text": case.reference.text,
        "stratum": case.stratum,
        "weight": weight,
        "subsample_weight": subsample_weight,
        "half": "fit" if draw(seed, "half", case.patient_id) < 0.5 else "test",
        "groups": json.dumps(case.groups, sort_keys=True),
    }
    statuses = case.reference.statuses
    findings = [
        {"study_id": case.study_id, "finding": name, "status": statuses.get(name, "unmentioned")}
        for name in FINDINGS
    ]
    return {"reference_reports": [report], "reference_findings": findings}


def films_from_rows(
    reports: Iterable[Row], findings: Iterable[Row], labeller: Labeller
) -> dict[str, ReferenceFilm]:
    """Back from those rows, by study. The statuses are the stored ones, which a version fixes."""
    statuses: dict[str, dict[str, str]] = defaultdict(dict)
    for row in findings:
        if row["status"] != "unmentioned":
            statuses[row["study_id"]][row["finding"]] = row["status"]
    return {
        row["study_id"]: ReferenceFilm(
            row["study_id"],
            row["patient_id"],
            row["source"],
            Reference(row["text"], statuses[row["study_id"]], tuple(labeller(row["text"] or ""))),
            row["stratum"],
            json.loads(row["groups"]),
        )
        for row in reports
    }
