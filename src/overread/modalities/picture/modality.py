"""Define the modality `picture`, and draw a flat picture with its boxes."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from overread.core.facts import Study
from overread.imaging.edits import edited
from overread.imaging.flat_masks import Mask
from overread.imaging.hashes import picture_hash
from overread.imaging.panel import draw_box
from overread.imaging.view import View
from overread.modalities import Modality

FILM = View("film")


def fit_film(film: Image.Image, view: View = FILM) -> Image.Image:
    """Fit a film, or any flat picture, into the square that a model is shown."""
    box, side = view.film_box, view.side
    if box and view.film_field:
        film, box = close_up(film, box, view.film_field)
    fitted = ImageOps.contain(film, (side, side), Image.Resampling.LANCZOS)
    if view.edit or view.covered:
        fitted = Image.fromarray(edited(np.asarray(fitted), view))
    left, top = (side - fitted.width) // 2, (side - fitted.height) // 2
    picture = Image.new("RGB" if box or film.mode in ("RGB", "RGBA") else "L", (side, side))
    picture.paste(fitted, (left, top))
    if box:
        draw_box(picture, np.reshape(box, (2, 2)) * fitted.size + (left, top), view)
    return ImageOps.mirror(picture) if view.is_mirrored else picture


def close_up(
    film: Image.Image, box: Sequence[float], field: float
) -> tuple[Image.Image, tuple[float, ...]]:
    """Crop a square centred on a box, so that its place tells nothing. Return crop and box."""
    side = round(field * max(film.size))
    left, top = np.rint(np.reshape(box, (2, 2)).mean(axis=0) * film.size - side / 2).tolist()
    half = round((box[2] - box[0]) / field / 2, 2)
    return film.crop((left, top, left + side, top + side)), (0.5 - half,) * 2 + (0.5 + half,) * 2


def boxes_on(film: Image.Image, boxes: Sequence[Sequence[float]], side: int) -> Mask:
    """Mask boxes on a view. Each is left, top, right and bottom, as shares of the film."""
    size = np.array(ImageOps.contain(film, (side, side), Image.Resampling.NEAREST).size)
    mask = np.zeros((side, side), bool)
    for box in boxes:
        corners = np.rint(np.reshape(box, (2, 2)) * size + (side - size) // 2).astype(int)
        (left, top), (right, bottom) = corners
        mask[top : max(bottom, top + 1), left : max(right, left + 1)] = True
    return mask


def _reference_region(film: Image.Image, view: View, study: Study) -> tuple[Mask, str]:
    boxes = (
        [view.film_box]
        if view.film_box
        else [box["corners"] for box in study.parts("box").values()]
    )
    if view.film_box and view.film_field:
        film, boxes[0] = close_up(film, view.film_box, view.film_field)
    mask = boxes_on(film, boxes, view.side)
    return np.fliplr(mask) if view.is_mirrored else mask, "box"


PICTURE = Modality(
    hashes=lambda film: (picture_hash(film),) * 2,
    render=lambda film, view: [fit_film(film, view)],
    key_view=lambda study: FILM,
    reference_region=_reference_region,
    draws_edits=True,
)
