"""Where to put a box: round a lesion, or of the same size round normal tissue."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from overread.hashing import draw
from overread.imaging.lesions import Lesion
from overread.imaging.petct import PetCt
from overread.imaging.volume import Array, Point, as_point

# Few sizes, so that boxes on lesions and on normal tissue can be matched by size.
BOX_SIZES_MM = (60.0, 100.0, 160.0, 240.0)
# The customary threshold of avid uptake.
AVID_SUV = 2.5
_CLEARANCE_MM = 15
_TISSUE_SUV = 0.2
# The customary edge of a focus, as a share of its peak.
_FOCUS_SHARE = 0.4
_ATTEMPTS = 200
_MERGE_MM = 10


@dataclass(frozen=True)
class Box:
    centre_lps_mm: Point
    size_mm: float


def slice_centre(scan: PetCt, lesion: Lesion, index: int) -> Point:
    return as_point(scan.pet.to_patient(lesion.span_on_slice(index).mean(axis=0)))


def lesion_box(scan: PetCt, lesion: Lesion) -> Box | None:
    """On its hottest axial slice."""
    return _box_round(scan, lesion.span_on_slice(lesion.hottest_voxel[2]))


def avid_box(scan: PetCt) -> Box | None:
    """Round the hottest uptake that is well clear of the mask, drawn as a lesion's would be."""
    suv = scan.pet.voxels
    outside = np.where(_clear(scan, 0), suv, 0)
    peak = np.unravel_index(outside.argmax(), suv.shape)
    if outside[peak] < AVID_SUV:
        return None
    pieces, _ = ndimage.label(suv[..., peak[2]] >= _FOCUS_SHARE * suv[peak])
    focus = np.argwhere(pieces == pieces[peak[:2]])
    span = np.array([[*focus.min(axis=0), peak[2]], [*focus.max(axis=0), peak[2]]])
    box = _box_round(scan, span)
    return box if box and _clear(scan, box.size_mm)[tuple(span.sum(axis=0) // 2)] else None


def quiet_box(scan: PetCt, size_mm: float) -> Box | None:
    """On tissue with no avid uptake, well clear of the mask."""
    suv = scan.pet.voxels
    places = np.flatnonzero(_clear(scan, size_mm) & (suv > _TISSUE_SUV))
    reach = _reach(scan, size_mm)
    for attempt in range(_ATTEMPTS if len(places) else 0):
        chosen = places[int(draw(len(places), attempt) * len(places))]
        place = np.array(np.unravel_index(chosen, suv.shape))
        inside = suv[_around(place[None], reach)]
        if inside.max() < AVID_SUV and (inside > _TISSUE_SUV).sum() > 0.9 * np.prod(2 * reach + 1):
            return Box(as_point(scan.pet.to_patient(place)), size_mm)
    return None


def _box_round(scan: PetCt, span: Array) -> Box | None:
    """The smallest box that holds, with room, the voxels from one index to another."""
    needed = ((span[1] - span[0] + 1) * scan.pet.spacing_mm)[:2].max() + 10
    size = next((size for size in BOX_SIZES_MM if size >= needed), None)
    return None if size is None else Box(as_point(scan.pet.to_patient(span.mean(axis=0))), size)


def _reach(scan: PetCt, size_mm: float, margin_mm: float = 0) -> Array:
    """Half of an axial box, and a margin in every direction, in voxels."""
    reach_mm = np.array([size_mm / 2, size_mm / 2, 0]) + margin_mm
    return np.asarray(np.ceil(reach_mm / scan.pet.spacing_mm).astype(int))


def _around(indices: Array, reach: Array) -> tuple[slice, ...]:
    return tuple(map(slice, (indices.min(axis=0) - reach).clip(0), indices.max(axis=0) + reach + 1))


def _clear(scan: PetCt, size_mm: float, margin_mm: float = _CLEARANCE_MM) -> Array:
    """Where a box of this size can be centred and keep its distance from every lesion."""
    clear = np.ones(scan.pet.voxels.shape, dtype=bool)
    for lesion in scan.lesions:
        clear[_around(lesion.indices, _reach(scan, size_mm, margin_mm))] = False
    return clear


def seen_on_mip(scan: PetCt) -> list[Lesion]:
    """The lesions that stand out from whatever normal uptake lies before and behind them."""
    behind = scan.pet.voxels.max(axis=1, where=_clear(scan, 0, _MERGE_MM), initial=0)
    return [
        lesion
        for lesion in scan.lesions
        if lesion.suv_max >= max(AVID_SUV, 1.5 * behind[tuple(lesion.hottest_voxel[[0, 2]])])
    ]


def groups_on_mip(scan: PetCt, lesions: list[Lesion]) -> int:
    """How many foci the lesions make on the coronal projection once near ones are merged."""
    if not lesions:
        return 0
    shadow: Array = np.zeros(scan.pet.voxels.shape[::2], dtype=bool)
    for lesion in lesions:
        shadow[lesion.indices[:, 0], lesion.indices[:, 2]] = True
    distance = ndimage.distance_transform_edt(~shadow, sampling=scan.pet.spacing_mm[::2])
    return int(ndimage.label(distance <= _MERGE_MM, structure=np.ones((3, 3)))[1])
