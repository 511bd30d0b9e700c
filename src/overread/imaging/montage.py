"""Combine several pictures into one."""

import math
from collections.abc import Sequence

from PIL import Image, ImageOps

_CELL, _GAP = 512, 8


def montage(pictures: Sequence[Image.Image]) -> Image.Image:
    """Lay the pictures out in rows, in order. A single picture stays as it is."""
    if len(pictures) == 1:
        return pictures[0]
    across, pitch = math.ceil(math.sqrt(len(pictures))), _CELL + _GAP
    size = (across * pitch - _GAP, math.ceil(len(pictures) / across) * pitch - _GAP)
    sheet = Image.new("RGB", size)
    for number, picture in enumerate(pictures):
        row, column = divmod(number, across)
        sheet.paste(ImageOps.pad(picture, (_CELL, _CELL)), (column * pitch, row * pitch))
    return sheet
