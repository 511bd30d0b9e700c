"""Saying in words what a skill's interval shows."""

from overread.core.tables import Row

# Probabilities that rank this well show that a model reads the picture, whatever its verdicts.
_CLEAR_AUROC = 0.7


def auroc(row: Row) -> float | None:
    """Give a row's AUROC. A control's probabilities are all 0 or 1, so it has none to show."""
    return None if row["is_control"] else row.get("auroc")


def skill_in_words(row: Row) -> str:
    return f"{row['skill']:z.2f} [{row['skill_ci_low']:z.2f}, {row['skill_ci_high']:z.2f}]"


def skill_warning(row: Row) -> str | None:
    """Finish a sentence about a model whose skill is not shown to be above zero."""
    if row["skill"] is None or row["skill_ci_low"] > 0:
        return None
    if (area := row.get("auroc") or 0) >= _CLEAR_AUROC:
        return (
            f"shows no skill in its verdicts, though its probabilities have an AUROC of {area:.2f}"
        )
    if row["skill_ci_high"] < 0:
        return "does worse than a model that ignores the picture"
    return "shows no sign of reading the picture"
