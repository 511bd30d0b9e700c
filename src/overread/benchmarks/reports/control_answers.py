"""A right and a wrong answer for each film, which only the controls see."""

from overread.benchmarks.reports.detection import find_errors
from overread.benchmarks.reports.films import ReferenceFilm
from overread.benchmarks.reports.prompts import PROMPTS, sentence
from overread.benchmarks.reports.votes import stated
from overread.core.hashing import draw
from overread.language.labeller import Labeller


def right_answer(case: ReferenceFilm, labeller: Labeller) -> str:
    """The report itself, unless it has an error or hedges a finding that its labels assert."""
    text = case.reference.text
    if text and not (reading := find_errors(text, case.reference, labeller)).errors:
        said = stated(reading.mentions)
        if all(said.get(finding) == "positive" for finding in case.having("present")):
            return text
    return _written(case.having("present"), case.having("absent"))


def wrong_answer(case: ReferenceFilm, labeller: Labeller, seed: int) -> str:
    """The film's findings with one of them turned round."""
    present, absent = set(case.having("present")), set(case.having("absent"))
    for finding in sorted(present | absent, key=lambda name: draw(seed, case.study_id, name)):
        text = _written(sorted(present ^ {finding}), sorted(absent ^ {finding}))
        if find_errors(text, case.reference, labeller).errors:
            return text
    # Each finding left out was covered by another's name, so all are.
    return _written([], sorted(present | absent))


def _written(present: list[str], absent: list[str]) -> str:
    # Denying a finding beside one that it could name would be a contradiction, not an omission.
    denied = [] if present else absent
    said = [sentence(name, True) for name in present] + [sentence(name, False) for name in denied]
    return " ".join(said) or str(PROMPTS["sentences"]["nothing"])
