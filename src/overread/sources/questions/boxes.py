"""Convert reference boxes from pixels to the shares of a picture that `box:N` facts hold."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from overread.core import limits
from overread.core.errors import BadInputError, one_line
from overread.imaging.film import read_film
from overread.sources import Entry
from overread.sources.memo import Memo

# A name, and the left, top, right and bottom in pixels.
Box = tuple[str, list[float]]
_OVERHANG = 0.01


def four_numbers(value: object) -> list[float] | None:
    if isinstance(value, list) and [type(number) in (int, float) for number in value] == [True] * 4:
        return [float(number) for number in value]
    return None


def size_of(entry: Entry, memo: Memo) -> tuple[int, int] | None:
    """Return a picture's size, or None if it is unreadable, in which case ingest rejects it."""
    try:
        width, height = memo.get(
            entry.paths("film")[0],
            lambda path: read_film(path, chest_only=False, as_stored=True).size,
        )
    except (BadInputError, OSError):
        return None
    return width, height


def as_details(path: Path, boxes: Iterable[Box], size: tuple[int, int]) -> dict[str, Any]:
    converted = set()
    for name, pixels in boxes:
        left, top, right, bottom = shares = np.divide(pixels, size * 2)
        if not (left < right and top < bottom and all(abs(shares - 0.5) <= 0.5 + _OVERHANG)):
            raise BadInputError(
                path,
                f"a box is not on its picture of {size[0]} x {size[1]} pixels, so that picture's"
                " boxes are not used; correct it, or use the full-size pictures",
            )
        converted.add(("_".join(name.lower().split()), tuple(shares.clip(0, 1).round(4).tolist())))
    return {"boxes": sorted(converted), "boxes_aspect": size[0] / size[1]}


def mask_boxes(path: Path) -> dict[str, Any]:
    """Return a label picture's `size`, and the `boxes` around each of its values."""
    try:
        with Image.open(path) as mask:
            limits.check_count(path, mask.width * mask.height, limits.MAX_FILM_PIXELS)
            # A label in colour has no one value, and its darkest shade must not round to 0.
            labels = np.asarray(mask.convert("RGB")).max(axis=2)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadInputError(path, f"cannot be read ({one_line(error)}); copy it again") from None
    boxes = [
        (f"mask {value}", [span[1].start, span[0].start, span[1].stop, span[0].stop])
        for value, span in enumerate(ndimage.find_objects(labels), start=1)
        if span
    ]
    return {"size": labels.shape[::-1], "boxes": boxes}
