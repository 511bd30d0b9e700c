"""Make the claims about a PET/CT study."""

import re
from dataclasses import replace

import numpy as np

from overread.core.facts import STUDY, Study
from overread.imaging.regions import AVID_SUV, BOX_MM
from overread.imaging.view import View, suv_range
from overread.language.wording import Wording
from overread.modalities.claims import Claim, Claims, SkippedClaim, word_for
from overread.modalities.petct.anatomy_claims import BODY_FIELD_MM, planes, tissues
from overread.modalities.petct.lesion_claims import LesionClaims, lesion_region

# Half and double the 30 ml that the wording names.
_LOW_BURDEN_ML, _HIGH_BURDEN_ML = 15, 60
# The share of the disease that the projection must show, for its volume to be asked.
_MIN_SEEN_SHARE = 0.8
# From the skull base to the pelvis: less cannot show a stage, or be laid over another patient.
_WHOLE_BODY_MM = 600
_STAGE = re.compile(r"(?:stage)?\s*(iv|i{1,3}|[1-4])\s*(?:[a-cesx]{1,2}\d?)?", re.I)
_NUMERALS = {"1": "i", "2": "ii", "3": "iii", "4": "iv"}


def claims(study: Study, wording: Wording, seed: int, max_lesions: int) -> Claims:
    lesions = sorted(map(int, study.parts("lesion")))
    scale = suv_range(study.facts.get("tracer"))
    base = View(
        "fused" if "ct" in study.facts else "pet", "axial", tuple(study.facts["centre"]), scale
    )
    boxes = {}
    for subject in (*(f"lesion:{n}" for n in lesions[:max_lesions]), "normal:avid", "normal:quiet"):
        facts = study.subjects.get(subject, {})
        if "box_centre" in facts and facts.get("suv_max", AVID_SUV) >= AVID_SUV:
            boxes[subject] = replace(base, through_lps_mm=tuple(facts["box_centre"]), box_mm=BOX_MM)
        elif facts:
            yield SkippedClaim("lesion_in_box", "not_shown")
    yield from planes(study, next(iter(boxes.values()), base), seed)
    yield from tissues(study, wording, seed)
    for subject, view in boxes.items():
        yield _box_side(study, subject, view)
        yield _lesion_in_box(study, subject, replace(view, field_mm=BODY_FIELD_MM))
    if study.facts.get("lesion_count") == 0 and _is_whole_body(study):
        yield _at_a_partners_place(study, replace(base, box_mm=BOX_MM, field_mm=BODY_FIELD_MM))
    for number in lesions[:max_lesions]:
        yield from LesionClaims(study, number, wording, "pet")
    for _ in lesions[max_lesions:]:
        yield from (SkippedClaim(name, "max_lesions") for name in ("lesion_in_box", "suv_max"))
    whole = key_view(study)
    yield _stage(study, whole)
    if "lesion_count" in study.facts:
        yield from _synthesis(study, whole)
    else:
        names = ("avid_disease", "multiplicity", "spread", "burden", "total_volume")
        yield from (SkippedClaim(name, "not_exhaustive") for name in names)


def _is_whole_body(study: Study) -> bool:
    return bool(study.facts["length"] >= _WHOLE_BODY_MM)


def _box_side(study: Study, subject: str, view: View) -> Claim | SkippedClaim:
    if not (side := study.subjects[subject].get("box_side")):
        return SkippedClaim("box_side", "no_ct" if view.kind == "pet" else "borderline")
    finding = "lesion" if subject.startswith("lesion") else None
    return Claim("box_side", subject, side, view, {"box_side": side}, finding=finding)


def _lesion_in_box(study: Study, subject: str, view: View) -> Claim:
    facts, is_lesion = study.subjects[subject], subject.startswith("lesion")
    low, high = np.reshape(study.facts["bounds"], (2, 3))
    return Claim(
        "lesion_in_box",
        subject,
        "present" if is_lesion else "absent",
        view,
        {"box_content": "lesion" if is_lesion else subject.removeprefix("normal:")},
        finding="lesion",
        matched_on=_is_whole_body(study),
        error_type="phantom_lesion" if subject == "normal:avid" else None,
        not_on=()
        if facts["box_holds"] == "in 3D"
        else ("coronal", "sagittal", "multi", "stack", "volume"),
        is_easy_negative=subject == "normal:quiet",
        place=tuple((facts["box_centre"] - low) / np.maximum(high - low, 1)),
        region=lesion_region(facts, view) if is_lesion else (),
    )


def _at_a_partners_place(study: Study, view: View) -> Claim:
    """Claim that a lesion-free patient has no lesion where the paired patient has one."""

    def placed(partner: Claim) -> View:
        low, high = np.reshape(study.facts["bounds"], (2, 3))
        centre = (low + np.array(partner.place) * (high - low)).round(1)
        return replace(view, through_lps_mm=tuple(centre.tolist()))

    return Claim(
        *("lesion_in_box", STUDY, "absent", view, {"lesion_count": 0}),
        finding="lesion",
        matched_on=True,
        placed_by=placed,
    )


def _stage(study: Study, view: View) -> Claim | SkippedClaim:
    if "stage" not in study.facts:
        return SkippedClaim("stage", "no_fact")
    if not (match := _STAGE.fullmatch(study.facts["stage"])):
        return SkippedClaim("stage", "no_words")
    if not _is_whole_body(study):
        return SkippedClaim("stage", "not_shown")
    stage = _NUMERALS.get(match[1], match[1].lower())
    return Claim("stage", STUDY, stage, view, {"stage": stage}, finding="lesion")


def _synthesis(study: Study, view: View) -> Claims:
    """Make claims about the whole patient, where the projection shows what the mask says."""
    lesions = list(study.parts("lesion").values())
    seen = [facts for facts in lesions if "on_mip" in facts]
    foci = int(study.facts["foci_on_mip"])
    sides = sorted({facts.get("side", "none") for facts in lesions})
    all_ml, seen_ml = (
        round(sum(lesion["volume"] for lesion in group), 2) for group in (lesions, seen)
    )
    known = {"lesion_count": len(lesions), "foci_on_mip": foci, "sides": sides, "volume_ml": all_ml}
    values: dict[str, str | float | None]
    values = {"avid_disease": "present" if foci else None if lesions else "absent"}
    if lesions:
        is_bilateral = {"left", "right"} <= {facts.get("side") for facts in seen}
        is_unilateral = foci and sides in (["left"], ["right"])
        burden = word_for(all_ml, (_LOW_BURDEN_ML, "low"), (_HIGH_BURDEN_ML, "high"))
        values |= {
            "multiplicity": "multiple"
            if foci > 1
            else "solitary"
            if foci == len(lesions)
            else None,
            "spread": "both_sides" if is_bilateral else "one_side" if is_unilateral else None,
            "burden": burden if foci and (burden == "low" or seen_ml >= _HIGH_BURDEN_ML) else None,
            "total_volume": all_ml if seen_ml >= _MIN_SEEN_SHARE * all_ml else None,
        }
    for template, value in values.items():
        if value:
            yield Claim(template, STUDY, value, view, known, finding="lesion")
        else:
            yield SkippedClaim(template, "borderline" if len(seen) == len(lesions) else "not_shown")


def key_view(study: Study) -> View:
    """Return the projection of the whole PET."""
    return View("mip", "coronal", suv_range=suv_range(study.facts.get("tracer")))
