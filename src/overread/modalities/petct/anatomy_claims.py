"""Make the step 1 claims about a CT, with or without a PET."""

from dataclasses import replace

from overread.core.facts import STUDY, Study
from overread.core.hashing import draw
from overread.imaging.anatomy import DENSITY_BOX_MM
from overread.imaging.view import Plane, View
from overread.language.wording import Wording
from overread.modalities.claims import Claim, Claims, SkippedClaim

# A view of this side that is centred on its mark holds the trunk, and the mark's place and the
# scale bar are the same in all.
BODY_FIELD_MM = 480.0
MIN_ORGAN_DEPTH_MM = 12
_MAX_TILT_DEGREES = 15
_ORGAN_BOX_MM = 24.0


def planes(study: Study, view: View, seed: int) -> Claims:
    """Claim the plane of slices through a view's point, drawn without orientation letters."""
    if study.facts["tilt"] > _MAX_TILT_DEGREES:
        yield SkippedClaim("plane", "borderline")
        return
    other: Plane = "coronal" if draw(seed, study.study_id, "plane") < 0.5 else "sagittal"
    bare = replace(view, box_mm=None, field_mm=BODY_FIELD_MM, hides_letters=True)
    for plane in ("axial", other):
        yield Claim("plane", STUDY, plane, replace(bare, plane=plane), {"plane": plane})


def tissues(study: Study, wording: Wording, seed: int) -> Claims:
    """Make a claim about one patch of uniform density and one organ, each chosen by the seed."""
    if "ct" not in study.facts:
        yield from (SkippedClaim(name, "no_ct") for name in ("density", "organ"))
        return
    organs = {
        mask: organ
        for mask, facts in study.parts("organ").items()
        if facts.get("depth", 0) >= MIN_ORGAN_DEPTH_MM and (organ := wording.organ_of(mask))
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
        centre = tuple(study.subjects[subject]["box_centre"])
        view = View("ct", "axial", centre, box_mm=box_mm, field_mm=BODY_FIELD_MM)
        yield Claim(template, subject, values[name], view, {template: name}, topic=STUDY)
