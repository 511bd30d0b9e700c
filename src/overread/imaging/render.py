"""Drawing the picture that a model is shown."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from overread.imaging import legend
from overread.imaging.legend import AREA, ORIGIN, SIZE
from overread.imaging.petct import PetCt
from overread.imaging.scan import Scan
from overread.imaging.section import EDGE_LETTERS, Section, frame
from overread.imaging.view import View
from overread.imaging.volume import Array, Volume

# In neither colour map, so that a mark is never taken for uptake.
MARK_COLOUR = (0, 255, 64)
_MARK_WIDTH = 2
# Wider than a soft-tissue window, so that fat stays apart from air.
_CT_WINDOW_HU = (-300.0, 300.0)


def render(scan: Scan, view: View) -> Image.Image:
    return _render_petct(scan, view) if isinstance(scan, PetCt) else _render_film(scan, view)


def _render_film(film: Image.Image, view: View) -> Image.Image:
    fitted = ImageOps.contain(film, (SIZE, SIZE), Image.Resampling.LANCZOS)
    left, top = (SIZE - fitted.width) // 2, (SIZE - fitted.height) // 2
    picture = Image.new("RGB" if view.film_box else "L", (SIZE, SIZE))
    picture.paste(fitted, (left, top))
    if view.film_box:
        corners = np.reshape(view.film_box, (2, 2)) * fitted.size + (left, top)
        _draw_box(picture, corners)
    return picture


def _render_petct(scan: PetCt, view: View) -> Image.Image:
    plane = view.plane or "coronal"
    through = view.through_lps_mm or scan.centre
    section = frame(scan, plane, through, box_mm=view.box_mm or 0, whole=view.kind == "mip")
    points = section.points(AREA)
    colours = _colours(scan, view, points)
    if view.outlined_lesion:
        lesion = scan.lesions[view.outlined_lesion - 1]
        inside = lesion.mask(scan.pet).sample(points, smooth=False) == 1
        # Outside the lesion, so that it hides none of the lesion's voxels.
        colours[ndimage.binary_dilation(inside, iterations=_MARK_WIDTH) & ~inside] = MARK_COLOUR
    area = Image.fromarray(np.rint(colours).astype(np.uint8))
    if view.box_mm:
        _draw_square(area, section, through, view.box_mm)
    picture = Image.new("RGB", (SIZE, SIZE))
    picture.paste(area, ORIGIN)
    legend.draw_edge_letters(picture, EDGE_LETTERS[plane])
    legend.draw_scale_bar(picture, section.field_mm / AREA)
    if view.suv_range:
        colour_map = legend.INVERSE_GREY if view.kind == "mip" else legend.HEAT
        legend.draw_colour_bar(picture, colour_map, view.suv_range)
    return picture


def _colours(scan: PetCt, view: View, points: Array) -> Array:
    def level(pet: Volume, smooth: bool = True) -> Array:
        return legend.suv_level(pet.sample(points, smooth=smooth), view.suv_range or 1)

    if view.kind == "mip":
        return legend.colour(legend.INVERSE_GREY, level(_project(scan.pet)))
    if view.kind == "pet":
        # Interpolation would lower the peak that the statements are about.
        return legend.colour(legend.HEAT, level(scan.pet, smooth=False))
    if scan.ct is None:
        raise ValueError(f"a {view.kind} view needs a CT")
    hu = np.nan_to_num(scan.ct.sample(points), nan=_CT_WINDOW_HU[0])
    grey = np.repeat(np.interp(hu, _CT_WINDOW_HU, (0, 255))[..., None], 3, axis=-1)
    if view.kind == "ct":
        return grey
    uptake = level(scan.pet)
    opacity = np.interp(uptake, (0.1, 0.45), (0, 0.9))[..., None]
    return np.asarray(grey * (1 - opacity) + legend.colour(legend.HEAT, uptake) * opacity)


def _project(pet: Volume) -> Volume:
    """The front-to-back maximum, repeated so that every coronal slice shows it."""
    return Volume(
        np.broadcast_to(pet.voxels.max(axis=1, keepdims=True), pet.voxels.shape), pet.affine
    )


def _draw_square(
    area: Image.Image, section: Section, centre: Array | tuple[float, ...], size_mm: float
) -> None:
    half = size_mm / section.field_mm / 2
    _draw_box(area, (np.array(section.locate(centre)) + np.array([[-half], [half]])) * AREA)


def _draw_box(picture: Image.Image, corners: Array) -> None:
    (left, top), (right, bottom) = np.rint(corners).tolist()
    # The line lies outside the box, as far as the picture allows.
    outer = np.clip(
        [left - _MARK_WIDTH, top - _MARK_WIDTH, right + _MARK_WIDTH - 1, bottom + _MARK_WIDTH - 1],
        0,
        picture.width - 1,
    )
    ImageDraw.Draw(picture).rectangle(outer.tolist(), outline=MARK_COLOUR, width=_MARK_WIDTH)
