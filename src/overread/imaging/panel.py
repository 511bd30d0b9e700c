"""Draw one cut through a PET/CT in colour, with its mark."""

import numpy as np
import scipy
from PIL import Image, ImageDraw

from overread.imaging import legend
from overread.imaging.cross_section import CrossSection
from overread.imaging.edits import edited
from overread.imaging.petct import PetCt
from overread.imaging.view import OPAQUE_SHARE, View
from overread.imaging.volume import Array, Volume

# In neither colour map, so that a mark is never taken for uptake.
MARK_COLOUR = (0, 255, 64)
# Wide enough to stay unbroken when a model shrinks the picture to 224 pixels.
_MARK_WIDTH = 3
# How far an arrow's tip, neck and tail lie from its target, along each axis.
_ARROW_PIXELS = (6, 18, 40)
# Wider than a soft-tissue window, so that fat stays apart from air.
_CT_WINDOW_HU = (-300.0, 300.0)
_CLEAR_SHARE = 0.015


def draw_panel(scan: PetCt, view: View, section: CrossSection, pixels: int) -> Image.Image:
    points = section.points(pixels)
    colours = edited(_colours(scan, view, points), view)
    if view.outlined_lesion:
        lesion = scan.lesions[view.outlined_lesion - 1]
        inside = lesion.mask(scan.pet).sample(points, smooth=False) == 1
        # Outside the lesion, so that it hides none of the lesion's voxels.
        colours[
            scipy.ndimage.binary_dilation(inside, iterations=view.scaled(_MARK_WIDTH)) & ~inside
        ] = MARK_COLOUR
    panel = Image.fromarray(np.rint(colours).astype(np.uint8))
    if view.box_mm and view.through_lps_mm:
        half = view.box_mm / section.field_mm / 2
        centre = np.array(section.locate(view.through_lps_mm))
        draw_box(panel, (centre + np.array([[-half], [half]])) * pixels, view)
    if view.pointed_lesion and view.through_lps_mm:
        _draw_arrow(panel, np.array(section.locate(view.through_lps_mm)) * pixels, view)
    return panel


def _draw_arrow(picture: Image.Image, target: Array, view: View) -> None:
    """Draw a fixed-size arrow from the upper left, stopping short so that it hides nothing."""
    back = np.array([1 if view.is_mirrored else -1, -1])
    tip, neck, tail = (target + view.scaled(reach) * back for reach in _ARROW_PIXELS)
    barb = view.scaled(6) * back * (1, -1)
    pen = ImageDraw.Draw(picture)
    pen.line([tuple(tail), tuple(neck)], fill=MARK_COLOUR, width=view.scaled(_MARK_WIDTH + 1))
    pen.polygon([tuple(tip), tuple(neck + barb), tuple(neck - barb)], fill=MARK_COLOUR)


def draw_box(picture: Image.Image, corners: Array, view: View) -> None:
    (left, top), (right, bottom) = np.rint(corners).tolist()
    width = view.scaled(_MARK_WIDTH)
    # The line lies outside the box, as far as the picture allows.
    outer = np.clip(
        [left - width, top - width, right + width - 1, bottom + width - 1], 0, picture.width - 1
    )
    ImageDraw.Draw(picture).rectangle(outer.tolist(), outline=MARK_COLOUR, width=width)


def marked_area(picture: Image.Image) -> Array:
    """Return a mask of the rectangle around a picture's mark, which is found by its colour."""
    is_mark = (np.asarray(picture.convert("RGB")) == MARK_COLOUR).all(axis=-1)
    area = np.zeros_like(is_mark)
    for box in scipy.ndimage.find_objects(is_mark.astype(int)):
        area[box] = True
    return np.asarray(area)


def _colours(scan: PetCt, view: View, points: Array) -> Array:
    def level(pet: Volume, smooth: bool) -> Array:
        return legend.suv_level(pet.sample(points, smooth=smooth), view.suv_range or 1)

    if view.kind == "mip":
        # Beside slices it takes their colours, so that one bar serves all.
        colour_map = legend.HEAT if view.depth else legend.INVERSE_GREY
        return legend.colour(colour_map, level(scan.projection, smooth=True))
    if view.kind == "pet":
        # Interpolation would lower the peak that the statements are about.
        return legend.colour(legend.HEAT, level(scan.pet, smooth=False))
    if scan.ct is None:
        raise ValueError(f"a {view.kind} view needs a CT")
    hu = np.nan_to_num(scan.ct.sample(points), nan=_CT_WINDOW_HU[0])
    grey = np.repeat(np.interp(hu, _CT_WINDOW_HU, (0, 255))[..., None], 3, axis=-1)
    if view.kind == "ct":
        return grey
    uptake = level(scan.pet, smooth=True)
    opacity = np.interp(uptake**2, (_CLEAR_SHARE, OPAQUE_SHARE), (0, 1))[..., None]
    return np.asarray(grey * (1 - opacity) + legend.colour(legend.HEAT, uptake) * opacity)
