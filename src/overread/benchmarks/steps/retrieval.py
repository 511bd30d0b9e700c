"""For `retrieved`: which studies are most like one, and what is said of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from overread.core.facts import Study
from overread.core.tables import Row
from overread.imaging.volume import Array
from overread.language.wording import Wording

_MAX_REPORT_WORDS = 60


def nearest(study: Row, pool: Sequence[Row], vectors: Mapping[str, Array], count: int) -> list[str]:
    """Rows of `studies` by cosine similarity, except the same patient's and copies of the image."""
    others = [
        each["study_id"]
        for each in pool
        if each["patient_id"] != study["patient_id"] and each["image_hash"] != study["image_hash"]
    ]
    if not others:
        return []
    # Rounded, so that the last bits of another machine's arithmetic seldom change the order.
    likeness = (np.stack([vectors[each] for each in others]) @ vectors[study["study_id"]]).round(5)
    return [others[at] for at in np.argsort(-likeness, kind="stable")[:count]]


def describe(study: Study, wording: Wording) -> str | None:
    """Its report's impression or findings, or else its facts; None if nothing is known."""
    report = study.subjects.get("report", {})
    if words := (report.get("impression") or report.get("findings") or "").split():
        return " ".join(words[:_MAX_REPORT_WORDS]) + " ..." * (len(words) > _MAX_REPORT_WORDS)
    if study.modality == "cxr":
        present = [
            wording.findings[name].words
            for name, facts in sorted(study.parts("finding").items())
            if facts["state"] == "present" and name in wording.findings
        ]
        if present:
            return f"Labelled with {'; '.join(present)}."
        return "Labelled normal." if study.facts.get("overall") == "normal" else None
    lesions = study.parts("lesion")
    if not lesions:
        return "No lesion was found." if "lesion_count" in study.facts else None
    largest = lesions["1"]
    return (
        f"Lesions drawn: {len(lesions)}. The largest: {largest['diameter'] / 10:.1f} cm,"
        f" {largest['volume']:.1f} ml, SUVmax {largest['suv_max']:.1f}."
    )
