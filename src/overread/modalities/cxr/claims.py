"""What can be claimed of a chest film."""

from collections.abc import Iterator
from typing import Any

from overread.core.facts import STUDY, Study
from overread.core.hashing import draw
from overread.imaging.view import View
from overread.language.wording import Wording
from overread.modalities.claims import Claim, SkippedClaim

Found = Iterator[Claim | SkippedClaim]

_FILM = View("film")
# Shares of the film. The midline and the middle of the lungs vary with positioning, so a box gets
# a side or a zone only when it is far from where they can be.
_MIDLINE, _MIN_OFFSET = 0.5, 0.14
_UPPER_CENTRE, _LOWER_CENTRE, _MAX_ZONE_HEIGHT = 0.28, 0.63, 0.25
# A box of our own costs a view, so films that have another claim at step 1 get one less often.
_REGION_SHARE = 0.25


def claims(study: Study, wording: Wording, seed: int) -> Found:
    projection = study.facts["projection"]
    if projection in ("pa", "ap", "lateral"):
        yield Claim("projection", STUDY, projection, _FILM, {"projection": projection})
    else:
        yield SkippedClaim("projection", "no_fact")
    if projection not in ("pa", "ap", "frontal"):
        yield from (SkippedClaim(name, "not_frontal") for name in ("finding", "overall"))
        return
    boxes = study.parts("box")
    if not boxes and (projection == "frontal" or draw(seed, study.study_id) < _REGION_SHARE):
        yield from _region(study, seed)
    states: dict[str, str] = {}
    yield from _findings(study, wording, states)
    for number, box in boxes.items():
        yield from _box_claims(f"box:{number}", box)
    # A normal film can show a device, which is not normal anatomy.
    if study.facts.get("overall") == "normal" and "present" not in states.values():
        yield Claim("finding_in_box", STUDY, "absent", None, {"overall": "normal"})
    elif not boxes:
        yield from (SkippedClaim(name, "no_box") for name in ("finding_in_box", "zone", "extent"))
    yield from _synthesis(study, wording, states)


def _region(study: Study, seed: int) -> Found:
    """A box over one quarter of the chest, whatever lies there."""
    x, y = (draw(seed, study.study_id, axis) for axis in "xy")
    across = 0.26 + 0.1 * x if x < 0.5 else 0.64 + 0.1 * x
    down = 0.2 + 0.1 * y if y < 0.5 else 0.6 + 0.1 * y
    corners = tuple(round(at + reach, 2) for reach in (-0.08, 0.08) for at in (across, down))
    view, facts = View("film", film_box=corners), {"corners": corners}
    yield Claim("box_side", STUDY, _side(across), view, facts)
    yield Claim("box_level", STUDY, "upper" if y < 0.5 else "lower", view, facts)


def _side(across: float) -> str:
    # A film is hung facing the reader: the patient's left is on the picture's right.
    return "left" if across > _MIDLINE else "right"


def _findings(study: Study, wording: Wording, states: dict[str, str]) -> Found:
    """Also fills `states` with the findings that are surely present, or absent under any name."""
    findings = study.parts("finding")
    if not findings:
        yield SkippedClaim("finding", "no_fact")
    for name, facts in sorted(findings.items()):
        if name not in wording.findings:
            yield SkippedClaim("finding", "no_words")
            continue
        rivals = [
            findings[other]
            for other in wording.findings[name].overlaps
            if other in findings and findings[other]["state"] != "absent"
        ]
        if facts["state"] == "uncertain" or (facts["state"] == "absent" and rivals):
            yield SkippedClaim(
                "finding", "uncertain" if facts["state"] == "uncertain" else "look_alike"
            )
            continue
        state = states[name] = facts["state"]
        about: dict[str, Any] = {
            "finding": name,
            "slots": {"finding": wording.findings[name].words},
        }
        yield Claim("finding", f"finding:{name}", state, _FILM, {name: state}, **about)
        for qualifier in ("side", "zone", "size") if state == "present" else ():
            template, value = f"finding_{qualifier}", facts.get(qualifier)
            if value is None:
                yield SkippedClaim(template, "no_fact")
            elif value != "bilateral" and any(each.get(qualifier) != value for each in rivals):
                # A shadow elsewhere could fairly be given this name too.
                yield SkippedClaim(template, "look_alike")
            else:
                omission = "attribute_omission" if value == "bilateral" else None
                known = {name: state, qualifier: value}
                yield Claim(
                    template, f"finding:{name}", value, _FILM, known, error_type=omission, **about
                )


def _box_claims(subject: str, box: dict[str, Any]) -> Found:
    # These are about the box that is drawn: a film can have the same finding elsewhere, unboxed.
    left, top, right, bottom = corners = tuple(box["corners"])
    across, down = (left + right) / 2, (top + bottom) / 2

    def claim(template: str, value: str | float | None) -> Claim | SkippedClaim:
        if value is None:
            return SkippedClaim(template, "borderline")
        view, finding = View("film", film_box=corners), box["finding"]
        facts = {"corners": corners}
        return Claim(template, subject, value, view, facts, f"finding:{finding}", finding)

    has_side = abs(across - _MIDLINE) >= _MIN_OFFSET and not left < _MIDLINE < right
    has_zone = bottom - top <= _MAX_ZONE_HEIGHT and not _UPPER_CENTRE < down < _LOWER_CENTRE
    yield claim("box_side", _side(across) if has_side else None)
    yield claim("finding_in_box", "present")
    yield claim("zone", ("upper" if down <= _UPPER_CENTRE else "lower") if has_zone else None)
    yield claim("extent", 100 * (right - left))


def _synthesis(study: Study, wording: Wording, states: dict[str, str]) -> Found:
    present = [name for name, state in states.items() if state == "present"]
    overall = study.facts.get("overall")
    diseases = [name for name in present if wording.findings[name].cardiopulmonary]
    if overall == "normal" or (overall == "abnormal" and diseases):
        yield Claim("overall", STUDY, overall, _FILM, {"overall": overall, "findings": diseases})
    else:
        yield SkippedClaim("overall", "no_fact")
    for first, second in wording.together:
        if first in present and second not in states:
            yield SkippedClaim("findings_together", "no_fact")
        elif first in present:
            yield Claim(
                "findings_together",
                f"finding:{second}",
                states[second],
                _FILM,
                {first: "present", second: states[second]},
                topic=f"finding:{first}",
                finding=second,
                slots={
                    "first": wording.findings[first].words,
                    "finding": wording.findings[second].words,
                },
            )
