"""Choose present findings to ask about, and an absent one to balance each."""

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
        """Return the columns that an item about this finding has in any benchmark."""
        return {
            **{name: getattr(self.study, name) for name in ("study_id", "patient_id", "source")},
            **{name: getattr(self.known, name) for name in ("finding", "words", "subject")},
            "view_id": self.view["view_id"],
            "is_present": self.known.is_present,
        }


def findings_of(
    studies: Sequence[Study], context: BuildContext, reasons: Reasons
) -> Iterator[StudyFinding]:
    """Yield the studies' known findings, and count in `reasons` those that cannot be asked."""
    wording = load_wording(context.wording)
    for study in studies:
        for known in modality_of(study).known_findings(study, wording):
            if isinstance(known, KnownFinding):
                introduction = wording.preamble(known.view, study.facts.get("tracer")).partition(
                    "\n"
                )[0]
                yield StudyFinding(study, known, introduction)
            else:
                reasons[known.template, known.reason] += 1


def with_partners(
    findings: Sequence[StudyFinding], seed: int
) -> list[tuple[StudyFinding, StudyFinding | None]]:
    """Pair each present finding, in a seeded order, with a similar study that lacks it, if any.

    A study that shows something else comes first, since it is the harder to tell apart.
    """

    def lot(finding: StudyFinding) -> float:
        return draw(seed, finding.study.study_id, finding.known.subject)

    absent = defaultdict(list)
    for finding in sorted(
        findings, key=lambda finding: (not finding.known.is_easy_negative, lot(finding))
    ):
        if not finding.known.is_present:
            absent[finding.known.finding, finding.known.matched_on].append(finding)
    return [
        (
            finding,
            candidates.pop()
            if (candidates := absent[finding.known.finding, finding.known.matched_on])
            else None,
        )
        for finding in sorted(
            (finding for finding in findings if finding.known.is_present), key=lot
        )
    ]
