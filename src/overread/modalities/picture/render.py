"""Drawing a flat picture, and its boxes."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from overread.imaging.flat_masks import Mask
from overread.imaging.legend import SIZE
from overread.imaging.panel import draw_box
from overread.imaging.view import View

FILM = View("film")


def fit_film(film: Image.Image, view: View = FILM) -> Image.Image:
    """A film, or any flat picture, in the square that a model is shown."""
    fitted = ImageOps.contain(film, (SIZE, SIZE), Image.Resampling.LANCZOS)
    left, top = (SIZE - fitted.width) // 2, (SIZE - fitted.height) // 2
    picture = Image.new(
        "RGB" if view.film_box or film.mode in ("RGB", "RGBA") else "L", (SIZE, SIZE)
    )
    picture.paste(fitted, (left, top))
    if view.film_box:
        draw_box(picture, np.reshape(view.film_box, (2, 2)) * fitted.size + (left, top))
    return picture


def boxes_on(film: Image.Image, boxes: Sequence[Sequence[float]]) -> Mask:
    """Each box is its left, top, right and bottom, as shares of the film."""
    size = np.array(ImageOps.contain(film, (SIZE, SIZE), Image.Resampling.NEAREST).size)
    mask = np.zeros((SIZE, SIZE), bool)
    for box in boxes:
        corners = np.rint(np.reshape(box, (2, 2)) * size + (SIZE - size) // 2).astype(int)
        (left, top), (right, bottom) = corners
        mask[top : max(bottom, top + 1), left : max(right, left + 1)] = True
    return mask
