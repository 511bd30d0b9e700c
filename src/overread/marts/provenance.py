"""Where a truth came from."""

from collections import defaultdict

from overread.core.facts import STUDY
from overread.core.tables import Row
from overread.marts.published import PublishedRun

_WORDS = {
    "mask": "the mask",
    "box": "a drawn box",
    "header": "the scan's header",
    "table": "the source's table",
    "report": "the report",
    "pixels": "the pixels",
    "config": "the config",
}

# The provenance of a study's facts, by subject and then by name.
Provenances = dict[str, dict[str, str]]


def facts_of(run: PublishedRun, cases: list[Row]) -> dict[str, Provenances]:
    studies: dict[str, Provenances] = defaultdict(dict)
    for row in run.rows(
        "select study_id, subject, name, provenance from facts"
        " where study_id in (select unnest($ids::varchar[]))",
        {"ids": sorted({case["study_id"] for case in cases})},
    ):
        studies[row["study_id"]].setdefault(row["subject"], {})[row["name"]] = row["provenance"]
    return studies


def origin(provenances: Provenances, subject: str, name: str) -> str:
    """Say where the fact of that name came from, or else where its subject's facts did."""
    of_subject = provenances.get(subject, {})
    for provenance in (
        of_subject.get(name),
        of_subject.get(name.rpartition("_")[0]) if name.endswith(("_mm", "_ml")) else None,
        provenances.get(f"finding:{name}", {}).get("state"),
    ):
        if provenance:
            return f"from {_WORDS.get(provenance, provenance)}"
    # A study's facts are of every provenance, and naming them all would say nothing.
    if subject == STUDY or not of_subject:
        return "worked out from the study's facts"
    origins = sorted({_WORDS.get(provenance, provenance) for provenance in of_subject.values()})
    return f"worked out from {' and '.join(origins)}"
