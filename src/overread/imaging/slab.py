"""Select the slices on either side of a mark, as positions for a stack or as voxels."""

import math

import numpy as np

from overread.imaging.petct import PetCt
from overread.imaging.view import STACK_SLICES, View
from overread.imaging.volume import Array

_EACH_WAY = STACK_SLICES // 2


def slice_offsets_mm(scan: PetCt, view: View) -> list[float]:
    """Return the offsets of a stack's slices, from head to foot.

    They are a whole number of slices apart, and reach past a lesion's ends or stay within a box.
    """
    thickness = float(scan.pet.spacing_mm[2])
    if view.outlined_lesion:
        middle = scan.pet.to_index(view.through_lps_mm or scan.centre)[2]
        reach = np.abs(scan.lesions[view.outlined_lesion - 1].indices[:, 2] - middle).max()
        step = math.ceil(round(reach, 2) / _EACH_WAY)
    elif view.pointed_lesion:
        # By the field alone, since each picture's label would give the lesion's length away.
        step = math.ceil((view.field_mm or 0) / 4 / thickness / _EACH_WAY)
    else:
        step = int((view.box_mm or 0) / 2 / thickness / _EACH_WAY)
    return [number * max(1, step) * thickness for number in range(_EACH_WAY, -_EACH_WAY - 1, -1)]


def slab(scan: PetCt, view: View) -> dict[str, Array]:
    """Return `suv`, `hu`, `mark` and `affine` for every PET slice that the stack spans."""
    place = scan.pet.to_index(view.through_lps_mm or scan.centre)
    reach = slice_offsets_mm(scan, view)[0] / scan.pet.spacing_mm[2]
    low, high = scan.body_box.copy()
    low[2], high[2] = max(0, round(place[2] - reach)), round(place[2] + reach)
    pet = scan.pet.crop(tuple(map(slice, low, high + 1)))
    indices = np.moveaxis(np.indices(pet.voxels.shape), 0, -1)
    points = pet.to_patient(indices)
    if view.outlined_lesion:
        lesion = scan.lesions[view.outlined_lesion - 1]
        mark = lesion.mask(scan.pet).sample(points, smooth=False) == 1
    elif view.pointed_lesion:
        mark = (indices + low == np.rint(place)).all(-1)
    else:
        mark = (abs(indices + low - place) * pet.spacing_mm < (view.box_mm or 0) / 2).all(-1)
    arrays = {"mark": mark, "affine": pet.affine}
    if view.kind != "ct":
        arrays["suv"] = np.ascontiguousarray(pet.voxels)
    if view.kind != "pet" and scan.ct is not None:
        arrays["hu"] = np.nan_to_num(scan.ct.sample(points), nan=-1000).round().astype(np.int16)
    return arrays
