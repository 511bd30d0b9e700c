"""Define the modality `cxr`: a flat picture, with the claims and findings of a chest film."""

from dataclasses import replace

from overread.core.facts import STUDY, Study
from overread.core.hashing import draw
from overread.imaging.view import View
from overread.language.wording import Wording
from overread.modalities.claims import Claim, Claims, SkippedClaim, word_for
from overread.modalities.cxr import box_claims, finding_claims
from overread.modalities.cxr.finding_claims import known_findings
from overread.modalities.picture.modality import FILM, PICTURE

# A mirrored film costs a view, so only this share of films is asked which way round it is.
_ORIENTATION_SHARE = 0.2
# Shares of the film: the side of the close-up that shows a structure, and half that of its box.
_FIELD, _HALF_BOX = 0.4, 0.03
# Either side of the 0.5 that the wording names.
_NORMAL_RATIO, _RAISED_RATIO = 0.47, 0.54

CXR = replace(
    PICTURE,
    claims=lambda study, wording, seed, _: claims(study, wording, seed),
    claim_subjects=("film", "finding"),
    known_findings=known_findings,
)


def claims(study: Study, wording: Wording, seed: int) -> Claims:
    projection = study.facts["projection"]
    if projection in ("pa", "ap", "lateral"):
        yield Claim("projection", STUDY, projection, FILM, {"projection": projection})
    else:
        yield SkippedClaim("projection", "no_fact")
    if projection not in ("pa", "ap", "frontal"):
        yield from (SkippedClaim(name, "not_frontal") for name in ("finding", "overall"))
        return
    yield from _orientation(study, seed)
    yield _structure(study, seed)
    yield _cardiothoracic_ratio(study)
    states = finding_claims.sure_states(study, wording)
    yield from finding_claims.findings(study, wording, states)
    yield from box_claims.about_drawn_boxes(study, seed)
    yield from box_claims.about_pointed_places(study, states)
    yield from box_claims.about_main_focus(study, wording)
    yield from finding_claims.synthesis(study, wording, states)


def _orientation(study: Study, seed: int) -> Claims:
    # A film of unknown projection may have no other claim at step 1.
    share = 1 if study.facts["projection"] == "frontal" else _ORIENTATION_SHARE
    if (lot := draw(seed, study.study_id, "orientation")) < share:
        is_mirrored = lot < share / 2
        value, view = "mirrored" if is_mirrored else "usual", View("film", is_mirrored=True)
        yield Claim("orientation", STUDY, value, view if is_mirrored else FILM, {"shown": value})


def _structure(study: Study, seed: int) -> Claim | SkippedClaim:
    if not (structures := study.parts("structure")):
        return SkippedClaim("structure", "no_organ")
    name = min(structures, key=lambda name: draw(seed, study.study_id, name))
    centre = structures[name]["centre"]
    box = tuple(
        round(coordinate + reach, 3) for reach in (-_HALF_BOX, _HALF_BOX) for coordinate in centre
    )
    view = View("film", film_box=box, film_field=_FIELD)
    return Claim("structure", f"structure:{name}", name, view, {"structure": name}, topic=STUDY)


def _cardiothoracic_ratio(study: Study) -> Claim | SkippedClaim:
    name = "cardiothoracic_ratio"
    if name not in study.facts:
        return SkippedClaim(name, "no_organ")
    ratio = study.facts[name]
    if not (value := word_for(ratio, (_NORMAL_RATIO, "normal"), (_RAISED_RATIO, "raised"))):
        return SkippedClaim(name, "borderline")
    return Claim(name, STUDY, value, FILM, {name: ratio}, "finding:cardiomegaly", "cardiomegaly")
