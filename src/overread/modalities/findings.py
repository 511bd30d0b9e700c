"""Define a finding that an unmarked view is known to show, or known not to show."""

from collections.abc import Sequence
from dataclasses import dataclass

from overread.imaging.view import View

# Left, top, right and bottom, as shares of the picture's side.
Box = tuple[float, float, float, float]


@dataclass(frozen=True, kw_only=True)
class KnownFinding:
    finding: str
    # As it is named after "Is there".
    words: str
    is_present: bool
    view: View
    # The subject of the facts that say so.
    subject: str
    # The part of the picture that the scan fills.
    frame: Box
    # Each place where it is drawn. A finding that is only labelled has none.
    boxes: tuple[Box, ...] = ()
    # Whether it can lie on one side, as a pneumothorax can and the heart cannot.
    has_side: bool = True
    # What an absent finding must share with the present one that it balances.
    matched_on: str = ""
    # Whether it is absent where nothing at all is abnormal.
    is_easy_negative: bool = False

    @property
    def name(self) -> str:
        return without_article(self.words)


def without_article(words: str) -> str:
    return words.removeprefix("a ").removeprefix("an ")


def within(frame: Sequence[float], box: Sequence[float]) -> Box:
    """Convert a box from shares of a frame to shares of the picture."""
    left, top, right, bottom = frame
    width, height = right - left, bottom - top
    return (
        round(left + box[0] * width, 4),
        round(top + box[1] * height, 4),
        round(left + box[2] * width, 4),
        round(top + box[3] * height, 4),
    )


def film_frame(aspect_ratio: float) -> Box:
    """Return where a film with this ratio of width to height lies in its padded square."""
    across, down = min(1, aspect_ratio) / 2, min(1, 1 / aspect_ratio) / 2
    return 0.5 - across, 0.5 - down, 0.5 + across, 0.5 + down
