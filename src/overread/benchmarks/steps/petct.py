"""What can be claimed of a PET/CT study."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from overread.benchmarks.steps.claims import Claim, choice, quantity
from overread.facts import Study
from overread.hashing import draw
from overread.imaging.anatomy import DENSITY_BOX_MM
from overread.imaging.regions import AVID_SUV
from overread.imaging.view import Plane, View, suv_range

# Enough to vary a study's statements without one patient's metastases filling a source.
_MAX_LESIONS = 3
_MAX_TILT_DEGREES = 15
# Neighbours on the grey scale, which are not clearly false of each other.
_LOOKS_LIKE = {"gas": ("fat",), "fat": ("gas",)}

Facts = dict[str, Any]


def claims(study: Study, seed: int) -> Iterator[Claim]:
    scale = suv_range(study.facts.get("tracer"))
    lesions = sorted((int(number), facts) for number, facts in study.parts("lesion").items())
    boxed = [
        ("lesion", facts)
        for _, facts in lesions[:_MAX_LESIONS]
        if "box_centre" in facts and facts["suv_max"] >= AVID_SUV
    ]
    boxed += sorted(study.parts("normal").items())
    base = View(
        "fused" if "ct" in study.facts else "pet", "axial", tuple(study.facts["centre"]), scale
    )
    yield from _planes(study, _boxed_view(base, boxed[0][1]) if boxed else base, seed)
    yield from _density(study, seed)
    for content, facts in boxed:
        yield from _box_claims(content, facts, _boxed_view(base, facts))
    for number, facts in lesions[:_MAX_LESIONS]:
        yield from _features(number, facts, scale, study.facts["pixel_diagonal"])
    if "lesion_count" in study.facts:
        yield from _synthesis(study, [facts for _, facts in lesions], scale)


def _boxed_view(base: View, facts: Facts) -> View:
    return replace(base, through_lps_mm=tuple(facts["box_centre"]), box_mm=facts["box_size"])


def _planes(study: Study, view: View, seed: int) -> Iterator[Claim]:
    if study.facts["tilt"] > _MAX_TILT_DEGREES:
        return
    other: Plane = "coronal" if draw(seed, study.study_id, "plane") < 0.5 else "sagittal"
    for plane in ("axial", other):
        yield choice("plane", replace(view, plane=plane), plane, facts={"plane": plane})


def _density(study: Study, seed: int) -> Iterator[Claim]:
    if patches := study.parts("density"):
        name = min(patches, key=lambda name: draw(seed, study.study_id, name))
        view = View("ct", "axial", tuple(patches[name]["box_centre"]), box_mm=DENSITY_BOX_MM)
        yield choice(
            "density", view, name, unlike=_LOOKS_LIKE.get(name, ()), facts={"density": name}
        )


def _box_claims(content: str, facts: Facts, view: View) -> Iterator[Claim]:
    if side := facts.get("box_side"):
        finding = "lesion" if content == "lesion" else None
        yield choice("box_side", view, side, facts={"box_side": side}, finding=finding)
    yield choice(
        "lesion_in_box",
        view,
        "present" if content == "lesion" else "absent",
        facts={"box_content": content},
        finding="lesion",
        matched_on=facts["box_size"],
        error_type="phantom_lesion" if content == "avid" else None,
    )


def _features(number: int, facts: Facts, scale: float, diagonal_mm: float) -> Iterator[Claim]:
    def outlined(through: str) -> View:
        return View("pet", "axial", tuple(facts[through]), scale, outlined_lesion=number)

    suv, diameter_mm = round(facts["suv_max"], 3), round(facts["diameter"], 2)
    yield from quantity(
        "suv_max",
        outlined("hottest_slice"),
        suv,
        ceiling=scale,
        facts={"suv_max": suv},
        finding="lesion",
    )
    # The outline follows voxel edges, up to a diagonal wider than the diameter between centres.
    if diameter_mm >= 2 * diagonal_mm:
        yield from quantity(
            "diameter",
            outlined("widest_slice"),
            diameter_mm / 10,
            up_to=(diameter_mm + diagonal_mm) / 10,
            facts={"diameter_mm": diameter_mm},
            finding="lesion",
        )


def _synthesis(study: Study, lesions: list[Facts], scale: float) -> Iterator[Claim]:
    """Claims about the whole patient, where the projection shows what the mask says."""
    view = View("mip", "coronal", suv_range=scale)
    foci = int(study.facts["foci_on_mip"])
    sides = sorted({facts.get("side", "none") for facts in lesions})
    seen_sides = {facts.get("side") for facts in lesions if "on_mip" in facts}
    about: Facts = {
        "facts": {"lesion_count": len(lesions), "foci_on_mip": foci, "sides": sides},
        "finding": "lesion",
    }
    if foci or not lesions:
        yield choice("avid_disease", view, "present" if foci else "absent", **about)
    if foci > 1 or foci == len(lesions) == 1:
        yield choice("multiplicity", view, "multiple" if foci > 1 else "solitary", **about)
    if {"left", "right"} <= seen_sides:
        yield choice("spread", view, "both_sides", **about)
    elif foci and sides in (["left"], ["right"]):
        yield choice("spread", view, "one_side", **about)
