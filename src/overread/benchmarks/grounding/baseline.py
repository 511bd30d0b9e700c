"""Learn each finding's usual place from other patients, as a baseline that needs no picture."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from overread.benchmarks.findings import StudyFinding
from overread.benchmarks.grounding.geometry import Corners, iou, is_hit, right_regions
from overread.core.hashing import draw
from overread.modalities.findings import Box, KnownFinding, within

_FOLDS = 10
# The search takes the square of this.
_MAX_EXAMPLES = 200
_WHOLE, _MIDDLE = (0, 0, 1, 1), (0.25, 0.25, 0.75, 0.75)


class UsualPlace(NamedTuple):
    box: Box
    region: int


class Baseline:
    def __init__(self, boxed: Sequence[StudyFinding], seed: int) -> None:
        self._seed = seed
        self._examples: dict[str, list[tuple[int, list[Corners]]]] = defaultdict(list)
        for finding in sorted(
            boxed, key=lambda finding: draw(seed, finding.study.study_id, finding.known.subject)
        ):
            self._examples[finding.known.finding].append(
                (self._fold(finding), _on_scan(finding.known))
            )
        self._fitted = cache(self._fit)

    def place(self, asked: StudyFinding) -> UsualPlace:
        box, region = self._fitted(asked.known.finding, self._fold(asked))
        return UsualPlace(within(asked.known.frame, box), region)

    def _fold(self, finding: StudyFinding) -> int:
        return int(draw(self._seed, finding.study.patient_id, "fold") * _FOLDS)

    def _fit(self, finding: str, fold: int) -> tuple[Corners, int]:
        """Return the box, and the region, that hit the most of the other folds' findings."""
        examples = [
            boxes for example_fold, boxes in self._examples[finding] if example_fold != fold
        ][:_MAX_EXAMPLES]
        best = max(
            (box for boxes in examples for box in boxes),
            key=lambda box: (
                sum(is_hit(box, truths) for truths in examples),
                sum(iou(box, truths) for truths in examples),
            ),
            default=_MIDDLE,
        )
        counts = Counter(number for truths in examples for number in right_regions(truths, _WHOLE))
        return best, min(counts, key=lambda number: (-counts[number], number), default=3)


def _on_scan(known: KnownFinding) -> list[Corners]:
    """Convert boxes to shares of the scan, so that films of any shape can be compared."""
    left, top, right, bottom = known.frame
    starts, sizes = (left, top) * 2, (right - left, bottom - top) * 2
    return [
        [(edge - start) / size for edge, start, size in zip(box, starts, sizes, strict=True)]
        for box in known.boxes
    ]
