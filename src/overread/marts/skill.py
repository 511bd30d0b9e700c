"""Saying in words what a skill's interval shows."""

from collections.abc import Iterable

from overread.core.tables import Row

DEFINITION = (
    "skill: 1 - hallucination - miss, times the share answered.\n"
    "A model that ignores the picture scores 0."
)
# Probabilities that rank this well show that a model reads the picture, whatever its verdicts.
_CLEAR_AUROC = 0.7


def has_skill(rows: Iterable[Row]) -> bool:
    """A stage of a trace has none, and nor has a run that an earlier release published."""
    return any(row.get("skill") is not None for row in rows)


def has_auroc(rows: Iterable[Row]) -> bool:
    """A control's probabilities are all 0 or 1, and add nothing to its skill."""
    return any(row.get("auroc") is not None and not row["is_control"] for row in rows)


def skill_warning(row: Row) -> str | None:
    if row.get("skill") is None or row["skill_ci_low"] > 0:
        return None
    if (auroc := row.get("auroc") or 0) >= _CLEAR_AUROC:
        return (
            f"shows no skill in its verdicts, though its probabilities have an AUROC of {auroc:.2f}"
        )
    if row["skill_ci_high"] < 0:
        return "does worse than a model that ignores the picture"
    return "shows no sign of reading the picture"
