"""Make claims from a film's labels, and list the findings that it is known to show or lack."""

from collections.abc import Iterator, Mapping
from typing import Any

from overread.core.facts import ACQUISITION, STUDY, Study
from overread.language.wording import Wording
from overread.modalities.claims import Claim, Claims, SkippedClaim
from overread.modalities.findings import KnownFinding, film_frame, within
from overread.modalities.picture.modality import FILM

States = Mapping[str, str]


def sure_states(study: Study, wording: Wording) -> States:
    """Return the findings that are surely present, or absent under any name."""
    return {
        name: facts["state"]
        for name, facts in sorted(study.parts("finding").items())
        if name in wording.findings
        and (
            facts["state"] == "present"
            or (facts["state"] == "absent" and not _look_alikes(study, wording, name))
        )
    }


def _look_alikes(study: Study, wording: Wording, name: str) -> list[dict[str, Any]]:
    others = (study.subjects.get(f"finding:{other}") for other in wording.findings[name].overlaps)
    return [facts for facts in others if facts and facts["state"] != "absent"]


def finding_fields(name: str, wording: Wording) -> dict[str, Any]:
    """Return the fields of a claim that names a finding."""
    return {"finding": name, "slots": {"finding": wording.findings[name].words}}


def findings(study: Study, wording: Wording, states: States) -> Claims:
    labelled = study.parts("finding")
    if not labelled:
        yield SkippedClaim("finding", "no_fact")
    is_sick = study.facts.get("overall") != "normal" and "present" in states.values()
    boxes = study.parts("box").values()
    for name, facts in sorted(labelled.items()):
        if name not in wording.findings:
            yield SkippedClaim("finding", "no_words")
        elif not (state := states.get(name)):
            is_unsure = facts["state"] == "uncertain"
            yield SkippedClaim("finding", "uncertain" if is_unsure else "look_alike")
        else:
            yield Claim(
                *("finding", f"finding:{name}", state, FILM, {name: state}),
                is_easy_negative=state == "absent" and not is_sick,
                region=tuple(
                    coordinate
                    for box in boxes
                    if box["finding"] == name
                    for coordinate in box["corners"]
                ),
                **finding_fields(name, wording),
            )
            if state == "present":
                yield from _qualifiers(study, wording, name, facts)


def _qualifiers(study: Study, wording: Wording, name: str, facts: dict[str, Any]) -> Claims:
    rivals = _look_alikes(study, wording, name)
    for qualifier in ("side", "zone", "size"):
        template, value = f"finding_{qualifier}", facts.get(qualifier)
        if value is None:
            yield SkippedClaim(template, "no_fact")
        elif value != "bilateral" and any(rival.get(qualifier) != value for rival in rivals):
            # A shadow elsewhere could fairly be given this name too.
            yield SkippedClaim(template, "look_alike")
        else:
            yield Claim(
                *(template, f"finding:{name}", value, FILM, {name: "present", qualifier: value}),
                error_type="attribute_omission" if value == "bilateral" else None,
                **finding_fields(name, wording),
            )


def synthesis(study: Study, wording: Wording, states: States) -> Claims:
    present = [name for name, state in states.items() if state == "present"]
    overall = study.facts.get("overall")
    diseases = [name for name in present if wording.findings[name].cardiopulmonary]
    if overall == "normal" or (overall == "abnormal" and diseases):
        yield Claim("overall", STUDY, overall, FILM, {"overall": overall, "findings": diseases})
    else:
        yield SkippedClaim("overall", "no_fact")
    if diseases:
        yield _laterality(study, wording)
    for first, second in wording.together:
        if first in present and second not in states:
            yield SkippedClaim("findings_together", "no_fact")
        elif first in present:
            yield Claim(
                "findings_together",
                f"finding:{second}",
                states[second],
                FILM,
                {first: "present", second: states[second]},
                topic=f"finding:{first}",
                finding=second,
                slots={
                    "first": wording.findings[first].words,
                    "finding": wording.findings[second].words,
                },
            )


def _laterality(study: Study, wording: Wording) -> Claim | SkippedClaim:
    """Claim one side only if every possible lung or pleural finding is known to be on it."""
    sides = {
        name: facts.get("side") if facts["state"] == "present" else None
        for name, facts in sorted(study.parts("finding").items())
        if facts["state"] != "absent"
        and (words := wording.findings.get(name))
        and words.cardiopulmonary
        and words.spread != "central"
    }
    known = set(sides.values())
    if "bilateral" in known or known >= {"left", "right"}:
        value = "both_sides"
    elif known in ({"left"}, {"right"}):
        value = "one_side"
    else:
        return SkippedClaim("laterality", "no_fact")
    stated = [f"{name} {side}" for name, side in sides.items() if side]
    return Claim("laterality", STUDY, value, FILM, {"sides": stated})


def known_findings(study: Study, wording: Wording) -> Iterator[KnownFinding | SkippedClaim]:
    """Yield the findings that an unmarked chest film shows or lacks."""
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
        corners = (box["corners"] for box in boxes if box["finding"] == name)
        yield KnownFinding(
            finding=name,
            words=wording.findings[name].words,
            is_present=state == "present",
            view=FILM,
            subject=f"finding:{name}",
            frame=frame,
            boxes=tuple(within(frame, box) for box in sorted(corners) if state == "present"),
            has_side=wording.findings[name].spread == "focal"
            and study.subjects[f"finding:{name}"].get("side") != "bilateral",
            matched_on=projection,
            is_easy_negative="present" not in states.values(),
        )
