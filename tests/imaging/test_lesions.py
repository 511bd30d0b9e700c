import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.imaging.lesions import measure_lesions
from overread.imaging.volume import Volume


def measure(mask, values=None, spacing=(2, 3, 5)):
    values = np.ones(mask.shape) if values is None else values
    return measure_lesions(Volume(values, np.diag([*spacing, 1.0])), np.argwhere(mask))


def test_voxels_that_touch_at_a_corner_are_one_lesion_and_the_largest_comes_first():
    mask, values = np.zeros((9, 9, 9), bool), np.full((9, 9, 9), 99.0)
    mask[0, 0, 0] = mask[5, 5, 5] = mask[6, 6, 6] = True
    values[mask] = 7, 2, 4
    large, small = measure(mask, values)
    assert (large.volume_ml, small.volume_ml) == pytest.approx((0.06, 0.03))
    assert (large.suv_max, large.suv_mean, small.suv_max) == (4, 3, 7)
    assert large.centroid_lps_mm == (11, 16.5, 27.5)


@given(st.integers(0, 10_000))
def test_the_diameter_is_the_longest_distance_within_an_axial_slice(seed):
    mask = np.random.default_rng(seed).random((7, 6, 3)) < 0.3
    for lesion in measure(mask):
        pairs = product(lesion.indices.tolist(), repeat=2)
        longest = max(
            math.hypot(2 * (a[0] - b[0]), 3 * (a[1] - b[1])) for a, b in pairs if a[2] == b[2]
        )
        assert lesion.diameter_mm == pytest.approx(longest)
