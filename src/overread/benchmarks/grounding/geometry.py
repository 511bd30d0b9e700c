"""Measure boxes and numbered regions, as shares of the picture. A point is a box with no size."""

from collections.abc import Sequence

from overread.modalities.findings import Box, within

Corners = Sequence[float]
N_REGIONS = 6
# Shares of the scan's width. Nearer to the middle than this, a box has no side.
_TRUE_OFFSET, _ANSWER_OFFSET = 0.05, 0.02
# The share of the picture that a box may cover, unless the finding is half as large as the box.
_MAX_AREA = 0.4


def boxes_of(flat: Corners) -> list[Corners]:
    return [flat[start : start + 4] for start in range(0, len(flat), 4)]


def centre(box: Corners) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _overlap(one: Corners, other: Corners) -> float:
    width, height = (
        min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) for axis in (0, 1)
    )
    return max(0, width) * max(0, height)


def iou(answer: Corners, truths: Sequence[Corners]) -> float:
    """Return the intersection over union with the true box that fits the answer best."""

    def with_one(truth: Corners) -> float:
        both = _overlap(answer, truth)
        return both and both / (_overlap(answer, answer) + _overlap(truth, truth) - both)

    return max(map(with_one, truths))


def is_hit(answer: Corners, truths: Sequence[Corners]) -> bool:
    """Tell whether the answer's centre is in a true box, and the answer is not too large."""
    x, y = centre(answer)
    largest = max(_MAX_AREA, 2 * sum(_overlap(box, box) for box in truths))
    is_inside = any(box[0] <= x <= box[2] and box[1] <= y <= box[3] for box in truths)
    return is_inside and _overlap(answer, answer) <= largest


def half_of(boxes: Sequence[Corners], frame: Corners, *, is_truth: bool) -> str | None:
    """Return the picture's `left` or `right`, if every box is clearly on that side."""
    least = (_TRUE_OFFSET if is_truth else _ANSWER_OFFSET) * (frame[2] - frame[0])
    offsets = [centre(box)[0] - centre(frame)[0] for box in boxes]
    if offsets and max(offsets) <= -least:
        return "left"
    return "right" if offsets and min(offsets) >= least else None


def region(number: int, frame: Corners) -> Box:
    """Return the box of a region. They are two across and three down, in reading order from 1."""
    row, column = divmod(number - 1, 2)
    return within(frame, (column / 2, row / 3, (column + 1) / 2, (row + 1) / 3))


def right_regions(truths: Sequence[Corners], frame: Corners) -> list[int]:
    """Return each region with at least half as much of a box as any has, the fullest first."""
    overlaps: dict[int, float] = {}
    for box in truths:
        shares = {n: _overlap(region(n, frame), box) for n in range(1, N_REGIONS + 1)}
        overlaps |= {n: share for n, share in shares.items() if share >= max(shares.values()) / 2}
    return sorted(overlaps, key=lambda number: -overlaps[number])
