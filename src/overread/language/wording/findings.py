"""Name each finding as a report or a question would."""

from overread.language.wording import load_wording

VOCABULARY = load_wording().findings
# In a report, the vocabulary's "this or that" would be a hedge.
_IN_A_REPORT = {
    "lung_lesion": "a lung nodule",
    "pleural_other": "pleural thickening",
    "support_devices": "a catheter",
    "hernia": "a hernia",
}


def finding_words(finding: str) -> str:
    return _IN_A_REPORT.get(finding) or question_words(finding)


def question_words(finding: str) -> str:
    """Return a finding's wording, or its name if it has none."""
    return VOCABULARY[finding].words if finding in VOCABULARY else finding.replace("_", " ")
