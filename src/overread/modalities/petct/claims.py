"""What can be claimed of a PET/CT study."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from overread.core.facts import STUDY, Study
from overread.core.hashing import draw
from overread.imaging.anatomy import DENSITY_BOX_MM
from overread.imaging.regions import AVID_SUV
from overread.imaging.view import Plane, View, suv_range
from overread.language.wording import Wording
from overread.modalities.claims import Claim, SkippedClaim
from overread.modalities.petct.lesion_claims import LesionClaims, word

_MAX_TILT_DEGREES = 15
_ORGAN_BOX_MM, _MIN_ORGAN_DEPTH_MM = 24.0, 12
# Half and double the 30 ml that the wording names.
_LOW_BURDEN_ML, _HIGH_BURDEN_ML = 15, 60
# From the skull base to the pelvis: less cannot show a stage.
_WHOLE_BODY_MM = 600
_STAGE = re.compile(r"(?:stage)?\s*(iv|i{1,3}|[1-4])\s*(?:[a-cesx]{1,2}\d?)?", re.I)
_NUMERALS = {"1": "i", "2": "ii", "3": "iii", "4": "iv"}

Facts = dict[str, Any]
Found = Iterator[Claim | SkippedClaim]


def claims(study: Study, wording: Wording, seed: int, max_lesions: int) -> Found:
    lesions = sorted(map(int, study.parts("lesion")))
    scale = suv_range(study.facts.get("tracer"))
    base = View(
        "fused" if "ct" in study.facts else "pet", "axial", tuple(study.facts["centre"]), scale
    )
    boxes = {}
    for subject in (*(f"lesion:{n}" for n in lesions[:max_lesions]), "normal:avid", "normal:quiet"):
        facts = study.subjects.get(subject, {})
        if "box_centre" in facts and facts.get("suv_max", AVID_SUV) >= AVID_SUV:
            place = tuple(facts["box_centre"])
            boxes[subject] = replace(base, through_lps_mm=place, box_mm=facts["box_size"])
        elif facts:
            yield SkippedClaim("lesion_in_box", "not_shown")
    yield from _planes(study, next(iter(boxes.values()), base), seed)
    yield from _tissues(study, wording, seed)
    for subject, view in boxes.items():
        yield from _box_claims(subject, study.subjects[subject], view)
    for number in lesions[:max_lesions]:
        yield from LesionClaims(study, number, wording)
    for _ in lesions[max_lesions:]:
        yield from (SkippedClaim(name, "max_lesions") for name in ("lesion_in_box", "suv_max"))
    whole = key_view(study)
    yield _stage(study, whole)
    if "lesion_count" in study.facts:
        yield from _synthesis(study, whole)
    else:
        names = ("avid_disease", "multiplicity", "spread", "burden")
        yield from (SkippedClaim(name, "not_exhaustive") for name in ("lesion_in_box", *names))


def _planes(study: Study, view: View, seed: int) -> Found:
    if study.facts["tilt"] > _MAX_TILT_DEGREES:
        yield SkippedClaim("plane", "borderline")
        return
    other: Plane = "coronal" if draw(seed, study.study_id, "plane") < 0.5 else "sagittal"
    for plane in ("axial", other):
        yield Claim("plane", STUDY, plane, replace(view, plane=plane), {"plane": plane})


def _tissues(study: Study, wording: Wording, seed: int) -> Found:
    """One patch of uniform density and one organ, each by a seeded choice."""
    if "ct" not in study.facts:
        yield from (SkippedClaim(name, "no_ct") for name in ("density", "organ"))
        return
    organs = {
        mask: organ
        for mask, facts in study.parts("organ").items()
        if facts.get("depth", 0) >= _MIN_ORGAN_DEPTH_MM and (organ := wording.organ_of(mask))
    }
    densities = {name: name for name in study.parts("density")}
    for template, values, box_mm, lack in (
        ("density", densities, DENSITY_BOX_MM, "borderline"),
        ("organ", organs, _ORGAN_BOX_MM, "no_organ"),
    ):
        if not values:
            yield SkippedClaim(template, lack)
            continue
        # By value first, or the spine's many masks would crowd out the other organs.
        name = min(values, key=lambda name: (draw(seed, study.study_id, values[name]), name))
        subject = f"{template}:{name}"
        view = View("ct", "axial", tuple(study.subjects[subject]["box_centre"]), box_mm=box_mm)
        yield Claim(template, subject, values[name], view, {template: name}, topic=STUDY)


def _box_claims(subject: str, facts: Facts, view: View) -> Found:
    is_lesion = subject.startswith("lesion")
    if side := facts.get("box_side"):
        finding = "lesion" if is_lesion else None
        yield Claim("box_side", subject, side, view, {"box_side": side}, finding=finding)
    else:
        yield SkippedClaim("box_side", "no_ct" if view.kind == "pet" else "borderline")
    # A stack round a lesion's box holds the slice that shows it; other planes may miss it.
    flat = ("coronal", "sagittal", *(() if is_lesion else ("multi", "stack", "volume")))
    yield Claim(
        "lesion_in_box",
        subject,
        "present" if is_lesion else "absent",
        view,
        {"box_content": "lesion" if is_lesion else subject.removeprefix("normal:")},
        finding="lesion",
        matched_on=facts["box_size"],
        error_type="phantom_lesion" if subject == "normal:avid" else None,
        not_on=() if facts["box_holds"] == "in 3D" else flat,
    )


def _stage(study: Study, view: View) -> Claim | SkippedClaim:
    if "stage" not in study.facts:
        return SkippedClaim("stage", "no_fact")
    if not (found := _STAGE.fullmatch(study.facts["stage"])):
        return SkippedClaim("stage", "no_words")
    if study.facts["length"] < _WHOLE_BODY_MM:
        return SkippedClaim("stage", "not_shown")
    stage = _NUMERALS.get(found[1], found[1].lower())
    return Claim("stage", STUDY, stage, view, {"stage": stage}, finding="lesion")


def _synthesis(study: Study, view: View) -> Found:
    """Claims about the whole patient, where the projection shows what the mask says."""
    lesions = list(study.parts("lesion").values())
    seen = [facts for facts in lesions if "on_mip" in facts]
    foci = int(study.facts["foci_on_mip"])
    sides = sorted({facts.get("side", "none") for facts in lesions})
    all_ml, seen_ml = (round(sum(each["volume"] for each in some), 2) for some in (lesions, seen))
    known = {"lesion_count": len(lesions), "foci_on_mip": foci, "sides": sides, "volume_ml": all_ml}
    values = {"avid_disease": "present" if foci else None if lesions else "absent"}
    if lesions:
        is_bilateral = {"left", "right"} <= {facts.get("side") for facts in seen}
        is_unilateral = foci and sides in (["left"], ["right"])
        burden = word(all_ml, (_LOW_BURDEN_ML, "low"), (_HIGH_BURDEN_ML, "high"))
        values |= {
            "multiplicity": "multiple"
            if foci > 1
            else "solitary"
            if foci == len(lesions)
            else None,
            "spread": "both_sides" if is_bilateral else "one_side" if is_unilateral else None,
            "burden": burden if foci and (burden == "low" or seen_ml >= _HIGH_BURDEN_ML) else None,
        }
    for template, value in values.items():
        if value:
            yield Claim(template, STUDY, value, view, known, finding="lesion")
        else:
            yield SkippedClaim(template, "borderline" if len(seen) == len(lesions) else "not_shown")


def key_view(study: Study) -> View:
    """The projection of the whole PET."""
    return View("mip", "coronal", suv_range=suv_range(study.facts.get("tracer")))
