"""A reader that has only the picture must be able to recover what was put in the phantom."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from overread.demo.petct_phantom import Sphere, write_autopet
from overread.imaging.legend import AREA, COLOUR_BAR, ORIGIN
from overread.imaging.render import MARK_COLOUR, render
from overread.imaging.view import View
from overread.sources.memo import Memo
from overread.sources.petct.nifti import PetCtNifti

# On the patient's left, forward of the middle, and high in the chest.
LESION = Sphere((82, -30, 210), 44, 12)
SCAN_AREA = np.s_[ORIGIN[1] : ORIGIN[1] + AREA, ORIGIN[0] : ORIGIN[0] + AREA]


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    (folder,) = write_autopet(tmp_path_factory.mktemp("render"), [[LESION]])
    source = PetCtNifti(kind="petct-nifti", path=folder)
    return source.open_scan(source.list_studies(Memo()).entries[0])


def outlined(scan, plane="axial"):
    picture = np.asarray(
        render(scan, View("pet", plane, LESION.centre_lps_mm, 40, outlined_lesion=1))
    )
    line = (picture[SCAN_AREA] == MARK_COLOUR).all(-1)
    return picture.astype(int), ndimage.binary_fill_holes(line) & ~line


@pytest.mark.parametrize(
    ("plane", "is_right", "is_up"),
    [("axial", True, True), ("coronal", True, True), ("sagittal", False, True)],
)
def test_left_is_on_the_right_and_front_and_head_are_up_or_left(scan, plane, is_right, is_up):
    row, column = ndimage.center_of_mass(outlined(scan, plane)[1])
    assert (column > AREA / 2, row < AREA / 2) == (is_right, is_up)
    assert min(abs(column - AREA / 2), abs(row - AREA / 2)) > 15


def test_the_colour_bar_gives_back_the_suv_max(scan):
    picture, inside = outlined(scan)
    left, top, _, bottom = COLOUR_BAR
    bar = picture[top : bottom + 1, left + 5][::-1]
    heights = np.abs(picture[SCAN_AREA][inside][:, None] - bar).sum(-1).argmin(-1)
    assert 40 * (heights.max() / (len(bar) - 1)) ** 2 == pytest.approx(12, rel=0.02)


@pytest.mark.parametrize("plane", ["axial", "coronal", "sagittal"])
def test_the_scale_bar_gives_back_the_size_in_both_directions(scan, plane):
    picture, inside = outlined(scan, plane)
    white = (picture[ORIGIN[1] + AREA + 44, ORIGIN[0] :] == 255).all(-1)
    mm_per_pixel = 100 / white.argmin()
    for axis in (0, 1):
        assert inside.any(axis).sum() * mm_per_pixel == pytest.approx(44, abs=3)


def test_the_projection_shows_lesion_and_bladder_whatever_their_depth(scan):
    dark = np.asarray(render(scan, View("mip", "coronal", suv_range=40)))[SCAN_AREA][..., 0] < 50
    labels, count = ndimage.label(dark)
    lesion, bladder = ndimage.center_of_mass(dark, labels, range(1, count + 1))
    assert lesion[0] < AREA / 3 and lesion[1] > AREA / 2 + 30
    assert bladder[0] > AREA * 0.8


def test_a_film_keeps_its_shape_and_its_box_stays_on_the_same_pixels():
    film = np.full((400, 200), 80, np.uint8)
    film[100:200, 120:180] = 255
    picture = np.asarray(
        render(Image.fromarray(film), View("film", film_box=(0.6, 0.25, 0.9, 0.5)))
    )
    assert picture.shape == (512, 512, 3)
    assert picture.any(axis=(0, 2)).sum() == 256
    line = (picture == MARK_COLOUR).all(-1)
    inside = ndimage.binary_fill_holes(line) & ~line
    assert inside.sum() == pytest.approx(60 * 100 * 1.28**2, rel=0.03)
    assert picture[inside].mean() > 250
