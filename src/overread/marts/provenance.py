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
Known = dict[str, dict[str, str]]


def facts_of(run: PublishedRun, cases: list[Row]) -> dict[str, Known]:
    studies: dict[str, Known] = defaultdict(dict)
    for row in run.rows(
        "select study_id, subject, name, provenance from facts"
        " where study_id in (select unnest($ids::varchar[]))",
        {"ids": sorted({case["study_id"] for case in cases})},
    ):
        studies[row["study_id"]].setdefault(row["subject"], {})[row["name"]] = row["provenance"]
    return studies


def origin(known: Known, subject: str, name: str) -> str:
    """Of the fact of that name, or else of all that is known of its subject."""
    own = known.get(subject, {})
    for provenance in (
        own.get(name),
        own.get(name.rpartition("_")[0]) if name.endswith(("_mm", "_ml")) else None,
        known.get(f"finding:{name}", {}).get("state"),
    ):
        if provenance:
            return f"from {_WORDS.get(provenance, provenance)}"
    # A study's facts are of every provenance, and naming them all would say nothing.
    if subject == STUDY or not own:
        return "worked out from the study's facts"
    return f"worked out from {' and '.join(sorted({_WORDS.get(p, p) for p in own.values()}))}"
