import numpy as np
import pytest

from overread.imaging.anatomy import midline_offset_mm
from overread.imaging.volume import Volume


def ct(*ellipses, x_range=(-250, 250)):
    x, y = np.meshgrid(np.arange(*x_range, 2.0), np.arange(-200, 200, 2.0), indexing="ij")
    inside = np.any([((x - at) / a) ** 2 + (y / b) ** 2 < 1 for at, a, b in ellipses], axis=0)
    affine = np.diag([2.0, 2, 5, 1])
    affine[:2, 3] = x_range[0], -200
    return Volume(np.where(inside, 40.0, -1000)[..., None].repeat(3, axis=2), affine)


def test_the_midline_is_the_bodys_and_not_the_images():
    assert midline_offset_mm(ct((70, 160, 100)), (20, 0, 5)) == pytest.approx(-50, abs=2)


@pytest.mark.parametrize(
    "volume",
    [
        ct((0, 170, 100), x_range=(-100, 260)),
        ct((0, 170, 100), x_range=(0, 200)),
        ct((-100, 80, 80), (100, 80, 80)),
        ct((0, 150, 100), (180, 50, 45)),
    ],
    ids=["cut off", "cropped", "two thighs", "one arm down"],
)
def test_there_is_no_midline_without_a_whole_even_trunk(volume):
    assert midline_offset_mm(volume, (60, 0, 5)) is None
