"""What can be claimed of a chest film."""

from collections.abc import Iterator
from typing import Any

from overread.benchmarks.steps.claims import Claim, choice, quantity
from overread.benchmarks.steps.wording import FINDINGS, TOGETHER
from overread.facts import Study
from overread.imaging.view import View

_FILM = View("film")
# Shares of the film. The midline and the middle of the lungs vary with positioning, so a box gets
# a side or a zone only when it is far from where they can be.
_MIDLINE, _MIN_OFFSET = 0.5, 0.14
_UPPER_CENTRE, _LOWER_CENTRE, _MAX_ZONE_HEIGHT = 0.28, 0.63, 0.25


def claims(study: Study, seed: int) -> Iterator[Claim]:
    projection = study.facts["projection"]
    if projection in ("pa", "ap", "lateral"):
        yield choice("projection", _FILM, projection, facts={"projection": projection})
    if projection not in ("pa", "ap", "frontal"):
        return
    states = _safe_states(study)
    for finding, state in states.items():
        context = {"finding": FINDINGS[finding].words}
        yield choice(
            "finding", _FILM, state, facts={finding: state}, finding=finding, context=context
        )
    for box in study.parts("box").values():
        yield from _box_claims(box)
    yield from _synthesis(study, states)


def _safe_states(study: Study) -> dict[str, str]:
    """The findings that are surely present, or absent under any name."""
    states = {name: facts["state"] for name, facts in study.parts("finding").items()}
    possible = {name for name, state in states.items() if state != "absent"}
    return {
        name: state
        for name, state in sorted(states.items())
        if state == "present"
        or (state == "absent" and possible.isdisjoint(FINDINGS[name].overlaps))
    }


def _box_claims(box: dict[str, Any]) -> Iterator[Claim]:
    # These are about the box that is drawn: a film can have the same finding elsewhere, unboxed.
    left, top, right, bottom = corners = tuple(box["corners"])
    view = View("film", film_box=corners)
    about: dict[str, Any] = {"facts": {"corners": corners}, "finding": box["finding"]}
    offset = (left + right) / 2 - _MIDLINE
    if abs(offset) >= _MIN_OFFSET and not left < _MIDLINE < right:
        # A film is hung facing the reader: the patient's left is on the picture's right.
        yield choice("box_side", view, "left" if offset > 0 else "right", **about)
    height = (top + bottom) / 2
    if bottom - top <= _MAX_ZONE_HEIGHT and not _UPPER_CENTRE < height < _LOWER_CENTRE:
        yield choice("zone", view, "upper" if height <= _UPPER_CENTRE else "lower", **about)
    yield from quantity("extent", view, 100 * (right - left), **about)


def _synthesis(study: Study, states: dict[str, str]) -> Iterator[Claim]:
    present = [name for name, state in states.items() if state == "present"]
    overall = study.facts.get("overall")
    diseases = [name for name in present if FINDINGS[name].cardiopulmonary]
    if overall == "normal" or (overall == "abnormal" and diseases):
        yield choice("overall", _FILM, overall, facts={"overall": overall, "findings": diseases})
    for first, second in TOGETHER:
        if first in present and second in states:
            yield choice(
                "findings_together",
                _FILM,
                states[second],
                facts={first: "present", second: states[second]},
                finding=second,
                context={"first": FINDINGS[first].words, "finding": FINDINGS[second].words},
            )
