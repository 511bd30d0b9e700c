"""Claims of the user's own, which their templates tie to a fact."""

from collections.abc import Iterator
from typing import Any

from overread.benchmarks.steps.claims import Claim, Unasked
from overread.benchmarks.steps.lesion import outlined
from overread.benchmarks.steps.template import Template, as_text
from overread.benchmarks.steps.views import key_view
from overread.benchmarks.steps.wording import Wording
from overread.facts import OWN, STUDY, Study
from overread.imaging.view import suv_range


def claims(study: Study, wording: Wording, max_lesions: int) -> Iterator[Claim | Unasked]:
    for name, template in wording.templates.items():
        if not template.fact or (template.about in ("film", "finding")) != (
            study.modality == "cxr"
        ):
            continue
        if study.facts.get("projection") in ("lateral", "unknown"):
            yield Unasked(name, "not_frontal")
            continue
        for subject, details in _subjects(study, wording, template, max_lesions):
            value = study.subjects.get(subject, {}).get(template.fact)
            if isinstance(value, str | float):
                value = value if template.grid else as_text(value)
                yield Claim(name, subject, value, facts={template.fact: value}, **details)
            else:
                yield Unasked(name, "no_fact")


def _subjects(
    study: Study, wording: Wording, template: Template, max_lesions: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    whole = key_view(study.modality, suv_range(study.facts.get("tracer")))
    if template.about == "lesion":
        kind = template.kinds[0] if template.kinds and "ct" in study.facts else "pet"
        for number in sorted(map(int, study.parts("lesion")))[:max_lesions]:
            view = outlined(study, number, kind, "widest_slice")
            yield f"lesion:{number}", {"view": view, "finding": "lesion"}
    elif template.about == "finding":
        for name, facts in study.parts("finding").items():
            if facts["state"] == "present" and name in wording.findings:
                slots = {"finding": wording.findings[name].words}
                yield f"finding:{name}", {"view": whole, "finding": name, "slots": slots}
    else:
        subject = OWN if template.fact in study.subjects.get(OWN, {}) else STUDY
        yield subject, {"view": whole, "topic": STUDY}
