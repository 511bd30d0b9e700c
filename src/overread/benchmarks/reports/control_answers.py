"""Write a right and a wrong answer for each film, which only the controls see."""

from overread.benchmarks.reports.detection import Detector
from overread.benchmarks.reports.films import ReferenceFilm
from overread.benchmarks.reports.mention_checks import stated
from overread.benchmarks.reports.prompts import PROMPTS, sentence
from overread.core.hashing import draw
from overread.language.reference import PRESENT


def right_answer(case: ReferenceFilm, detect: Detector) -> str:
    """Return the film's report, unless it has an error or hedges a finding that is labelled."""
    text = case.reference.text
    if text and not (reading := detect(text, case.reference)).errors:
        said = stated(reading.mentions)
        if all(said.get(finding) == "positive" for finding in _present(case)):
            return text
    return _written(_present(case), case.having("absent"))


def wrong_answer(case: ReferenceFilm, detect: Detector, seed: int) -> str:
    """Describe the film's findings with one of them reversed."""
    present, absent = set(_present(case)), set(case.having("absent"))
    for finding in sorted(present | absent, key=lambda name: draw(seed, case.study_id, name)):
        text = _written(sorted(present ^ {finding}), sorted(absent ^ {finding}))
        if detect(text, case.reference).errors:
            return text
    # Each finding left out was covered by another's name, so all are.
    return _written([], sorted(present | absent)) if present else sentence("pneumothorax", True)


def _present(case: ReferenceFilm) -> list[str]:
    further = (name for name, truth in case.reference.truths.items() if truth == PRESENT)
    return list(dict.fromkeys((*case.having(PRESENT), *further)))


def _written(present: list[str], absent: list[str]) -> str:
    # Denying a finding beside one that it could name would be a contradiction, not an omission.
    denied = [] if present else absent
    said = [sentence(name, True) for name in present] + [sentence(name, False) for name in denied]
    return " ".join(said) or str(PROMPTS["sentences"]["nothing"])
