"""The findings that a plain chest film shows or lacks."""

from collections.abc import Iterator

from overread.core.facts import ACQUISITION, Study
from overread.language.wording import Wording
from overread.modalities.claims import SkippedClaim
from overread.modalities.cxr.finding_claims import sure_states
from overread.modalities.findings import KnownFinding, film_frame, within
from overread.modalities.picture.render import FILM


def known_findings(study: Study, wording: Wording) -> Iterator[KnownFinding | SkippedClaim]:
    states, projection = sure_states(study, wording), study.facts["projection"]
    if projection not in ("pa", "ap", "frontal"):
        yield SkippedClaim("finding", "not_frontal")
        return
    if not states:
        yield SkippedClaim("finding", "no_fact")
    shape = study.subjects.get(ACQUISITION, {}).get("aspect_ratio")
    # Without the film's shape, a box has no place in the padded picture.
    frame, boxes = film_frame(shape or 1), study.parts("box").values() if shape else ()
    for name, state in states.items():
        own = (box["corners"] for box in boxes if box["finding"] == name)
        yield KnownFinding(
            finding=name,
            words=wording.findings[name].words,
            is_present=state == "present",
            view=FILM,
            subject=f"finding:{name}",
            frame=frame,
            boxes=tuple(within(frame, box) for box in sorted(own) if state == "present"),
            has_side=wording.findings[name].spread == "focal"
            and study.subjects[f"finding:{name}"].get("side") != "bilateral",
            matched_on=projection,
            is_easy_negative="present" not in states.values(),
        )
