"""Screening a table of several models' answers for new films."""

from dataclasses import asdict
from pathlib import Path

from overread.benchmarks.reports.safety import SafetyLayer
from overread.core.errors import BadInputError, UsageError
from overread.core.spreadsheets import read_sheet
from overread.core.tables import Row


def screen_file(layer: SafetyLayer, file: Path, method: str | None, k: int | None) -> list[Row]:
    lines = []
    for name, answers in _answers(file).items():
        try:
            lines.append({"id": name, **asdict(layer.screen(answers, method, k))})
        except UsageError as error:
            raise UsageError(f"{file}: {f'id {name}: ' if name else ''}{error}") from None
    return lines


def _answers(path: Path) -> dict[str | None, dict[str, str]]:
    """Each film's answers by model. A table with no `id` is of one film."""
    films: dict[str | None, dict[str, str]] = {}
    for row in read_sheet(path, ["model", "text"], ["id"]):
        if "id" in row.cells and not row["id"]:
            raise row.problem("the id is blank; name the film")
        answers = films.setdefault(row.cells.get("id"), {})
        if answers.setdefault(row["model"], row.get("text")) != row.get("text"):
            raise row.problem("this model has another answer for the film; give each film an 'id'")
    if not films:
        raise BadInputError(path, "has no row under its header; add one for each model's answer")
    return films
