"""Pick out the sections of a radiology report that describe the image."""

import re
from difflib import get_close_matches
from functools import lru_cache

_DESCRIBING = {
    "findings": "findings",
    "finding": "findings",
    "findings and impression": "findings",
    "findings/impression": "findings",
    "impression": "impression",
    "impressions": "impression",
    "conclusion": "impression",
    "conclusions": "impression",
}
# What was suspected, done or advised is not what was seen.
_OTHER = (
    "addendum",
    "clinical history",
    "clinical indication",
    "clinical information",
    "clinical statement",
    "comparison",
    "comparisons",
    "exam",
    "examination",
    "history",
    "indication",
    "notification",
    "patient history",
    "reason for exam",
    "reason for examination",
    "reason for study",
    "recommendation",
    "recommendation(s)",
    "recommendations",
    "study",
    "technique",
    "wet read",
)
_HEADING = re.compile(
    r"(?m)(?:^[ \t]*([A-Za-z][A-Za-z ()/]{2,40}?)|(?<=\.) +([A-Z][A-Z ()/]{2,40}?)) ?:"
)
FINAL_REPORT = re.compile(r"(?m)^[ \t]*FINAL REPORT[ \t\r]*$")


def sections(report: str) -> dict[str, str]:
    """Return `findings` and `impression`. Without findings, `body` holds the unheaded text.

    Empty sections are left out, so a report that says nothing gives nothing, and never "normal".
    """
    # A wet read or an addendum can stand before the final report.
    report = FINAL_REPORT.split(report)[-1]
    parts: list[tuple[str, str]] = []
    name, start = "body", 0
    for heading in _HEADING.finditer(report):
        if known := section_of(heading[1] or heading[2]):
            parts.append((name, report[start : heading.start()]))
            name, start = known, heading.end()
    parts.append((name, report[start:]))
    by_name: dict[str, str] = {}
    for name, text in parts:
        if name == "other":
            # Such a section is one paragraph; what follows it has no heading of its own.
            name, text = "body", "".join(re.split(r"\n\s*\n", text.strip(), maxsplit=1)[1:])
        # Lines are hard-wrapped, even between a negation and its finding.
        if joined := " ".join(f"{by_name.get(name, '')} {text}".split()):
            by_name[name] = joined
    if "findings" in by_name:
        by_name.pop("body", None)
    return by_name


@lru_cache(maxsize=4096)
def section_of(heading: str) -> str | None:
    """Return `findings`, `impression` or `other`, or None if the words are not a heading."""
    words = " ".join(heading.lower().split())
    # Headings are typed by hand, and misspelt.
    nearest = get_close_matches(words, [*_DESCRIBING, *_OTHER], n=1, cutoff=0.85)
    return _DESCRIBING.get(nearest[0], "other") if nearest else None
