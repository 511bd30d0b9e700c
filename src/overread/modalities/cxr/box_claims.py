"""Make claims from a film's boxes. The film may have the same finding elsewhere, unboxed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from overread.core.facts import STUDY, Study
from overread.core.hashing import draw
from overread.imaging.view import View
from overread.language.wording import Wording
from overread.modalities.claims import Claim, Claims, SkippedClaim, word_for
from overread.modalities.cxr.finding_claims import States, finding_fields
from overread.modalities.picture.modality import FILM

# Shares of the film. The midline and the middle of the lungs vary with positioning, so a box gets
# a side or a zone only when it is far from where they can be.
_MIDLINE, _MIN_OFFSET = 0.5, 0.14
_UPPER_CENTRE, _LOWER_CENTRE, _MAX_ZONE_HEIGHT = 0.28, 0.63, 0.25
# Either side of the fifth that the wording names.
_SMALL, _LARGE = 0.13, 0.3
# One focus is the main one if it has this many times the area of any that is unlike it.
_MAIN_AREA = 3
# A pointer is a box of one size at a point of a grid, so that two films can have the very same.
_HALF_POINTER, _GRID = 0.1, 10
# A box of our own costs a view, so films that have another claim at step 1 get one less often.
_REGION_SHARE = 0.25

Corners = Sequence[float]


def _centre(corners: Corners) -> tuple[float, float]:
    return (corners[0] + corners[2]) / 2, (corners[1] + corners[3]) / 2


def _side(corners: Corners) -> str | None:
    across = _centre(corners)[0]
    if abs(across - _MIDLINE) < _MIN_OFFSET or corners[0] < _MIDLINE < corners[2]:
        return None
    # A film is hung facing the reader: the patient's left is on the picture's right.
    return "left" if across > _MIDLINE else "right"


def _zone(corners: Corners) -> str | None:
    if corners[3] - corners[1] > _MAX_ZONE_HEIGHT:
        return None
    return word_for(_centre(corners)[1], (_UPPER_CENTRE, "upper"), (_LOWER_CENTRE, "lower"))


def _size(corners: Corners) -> str | None:
    longest = max(corners[2] - corners[0], corners[3] - corners[1])
    return word_for(longest, (_SMALL, "small"), (_LARGE, "large"))


def _area(corners: Corners) -> float:
    return (corners[2] - corners[0]) * (corners[3] - corners[1])


def about_drawn_boxes(study: Study, seed: int) -> Claims:
    """Make the claims that the drawn box alone settles, whatever lies in it."""
    boxes = study.parts("box")
    is_drawn = study.facts["projection"] == "frontal" or draw(seed, study.study_id) < _REGION_SHARE
    if not boxes and is_drawn:
        yield from _quarter(study, seed)
    for number, box in boxes.items():
        corners, finding = tuple(box["corners"]), box["finding"]
        values: dict[str, Any] = {"box_side": _side(corners), "zone": _zone(corners)}
        for template, value in (values | {"extent": 100 * (corners[2] - corners[0])}).items():
            fields = (View("film", film_box=corners), {"corners": corners}, f"finding:{finding}")
            if value is None:
                yield SkippedClaim(template, "borderline")
            else:
                yield Claim(template, f"box:{number}", value, *fields, finding)


def _quarter(study: Study, seed: int) -> Claims:
    """Make claims about a box placed in one quarter of the chest."""
    x, y = (draw(seed, study.study_id, axis) for axis in "xy")
    across = 0.26 + 0.1 * x if x < 0.5 else 0.64 + 0.1 * x
    down = 0.2 + 0.1 * y if y < 0.5 else 0.6 + 0.1 * y
    corners = tuple(
        round(coordinate + reach, 2) for reach in (-0.08, 0.08) for coordinate in (across, down)
    )
    view, facts = View("film", film_box=corners), {"corners": corners}
    yield Claim("box_side", STUDY, "right" if x < 0.5 else "left", view, facts)
    yield Claim("box_level", STUDY, "upper" if y < 0.5 else "lower", view, facts)


def _pointer(centre: Corners) -> View:
    middle = [min(max(round(coordinate * _GRID), 1), _GRID - 1) / _GRID for coordinate in centre]
    reaches = (-_HALF_POINTER, _HALF_POINTER)
    return View(
        "film", film_box=tuple(round(coordinate + by, 2) for by in reaches for coordinate in middle)
    )


def about_pointed_places(study: Study, states: States) -> Claims:
    boxes = study.parts("box")
    pointed = {
        (_pointer(box.get("centre") or _centre(box["corners"])), box["finding"]): number
        for number, box in boxes.items()
    }
    absent = [name for name, state in states.items() if state == "absent"]
    for (view, finding), number in pointed.items():
        corners = tuple(boxes[number]["corners"])
        fields = (view, {"finding": finding, "corners": corners}, f"finding:{finding}", finding)
        yield Claim("finding_in_box", f"box:{number}", "present", *fields, region=corners)
        yield Claim(
            *("boxed_finding", f"box:{number}", finding, *fields),
            matched_on=view.film_box,
            false_values=absent,
        )
    # A normal film can show a device, which is not normal anatomy.
    if study.facts.get("overall") == "normal" and "present" not in states.values():
        yield Claim(
            *("finding_in_box", STUDY, "absent", _pointer((0.5, 0.5)), {"overall": "normal"}),
            is_easy_negative=True,
            placed_by=lambda partner: partner.view,
        )
    elif not boxes:
        names = ("finding_in_box", "boxed_finding", "main_side", "main_zone", "main_size")
        yield from (SkippedClaim(name, "no_box") for name in names)


def about_main_focus(study: Study, wording: Wording) -> Claims:
    """Claim, on the unmarked film, where each boxed finding's main focus lies and its size."""
    boxes: dict[str, list[Corners]] = defaultdict(list)
    for box in study.parts("box").values():
        boxes[box["finding"]].append(box["corners"])
    for name in sorted(boxes.keys() & wording.findings.keys()):
        words, main = wording.findings[name], max(boxes[name], key=_area)
        # A look-alike's box could fairly be taken for this finding's main focus.
        alike = [
            corners for finding in (name, *words.overlaps) for corners in boxes.get(finding, ())
        ]
        rivals = [corners for corners in alike if _MAIN_AREA * _area(corners) > _area(main)]
        for template, read in (("main_side", _side), ("main_zone", _zone), ("main_size", _size)):
            if words.spread != "focal":
                yield SkippedClaim(template, "not_focal")
            elif not (value := read(main)) or any(read(rival) != value for rival in rivals):
                yield SkippedClaim(template, "borderline")
            else:
                fields = (f"finding:{name}", value, FILM, {"corners": tuple(main)})
                yield Claim(template, *fields, **finding_fields(name, wording))
