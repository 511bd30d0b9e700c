"""Choosing present findings to ask about, and an absent one to balance each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from overread.benchmarks.context import BuildContext
from overread.core.facts import Study
from overread.core.hashing import draw
from overread.core.tables import Row
from overread.language.wording import load_wording
from overread.modalities import modality_of, view_row
from overread.modalities.findings import KnownFinding

Reasons = Counter[tuple[str, str]]


class StudyFinding(NamedTuple):
    study: Study
    known: KnownFinding
    # The sentence that says what the picture is.
    introduction: str

    @property
    def view(self) -> Row:
        return view_row(self.study, self.known.view)

    @property
    def columns(self) -> Row:
        """Those that an item about it has, in any benchmark."""
        return {
            **{name: getattr(self.study, name) for name in ("study_id", "patient_id", "source")},
            **{name: getattr(self.known, name) for name in ("finding", "words", "subject")},
            "view_id": self.view["view_id"],
            "is_present": self.known.is_present,
        }


def findings_of(
    studies: Sequence[Study], context: BuildContext, reasons: Reasons
) -> Iterator[StudyFinding]:
    """Counts in `reasons` what cannot be asked."""
    wording = load_wording(context.wording)
    for study in studies:
        for each in modality_of(study).known_findings(study, wording):
            if isinstance(each, KnownFinding):
                said = wording.preamble(each.view, study.facts.get("tracer")).partition("\n")[0]
                yield StudyFinding(study, each, said)
            else:
                reasons[each.template, each.reason] += 1


def with_partners(
    found: Sequence[StudyFinding], seed: int
) -> list[tuple[StudyFinding, StudyFinding | None]]:
    """Each present one in a seeded order, with a like study that lacks it, if any is left.

    A study that shows something else comes first, since it is the harder to tell apart.
    """

    def lot(each: StudyFinding) -> float:
        return draw(seed, each.study.study_id, each.known.subject)

    absent = defaultdict(list)
    for each in sorted(found, key=lambda each: (not each.known.is_easy_negative, lot(each))):
        if not each.known.is_present:
            absent[each.known.finding, each.known.matched_on].append(each)
    return [
        (each, own.pop() if (own := absent[each.known.finding, each.known.matched_on]) else None)
        for each in sorted((each for each in found if each.known.is_present), key=lot)
    ]
