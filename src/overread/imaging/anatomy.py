"""Find the anatomy that a CT shows reliably without a segmentation model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from overread.core.hashing import draw
from overread.imaging.cross_section import CrossSection, frame
from overread.imaging.petct import PetCt
from overread.imaging.volume import Array, Point, Volume, as_point

DENSITY_BOX_MM = 20.0
# Ranges in HU with gaps between them. They name a density, not an organ: contrast can be as dense
# as bone, and bowel gas as thin as lung.
DENSITIES = {"gas": (-1100, -600), "fat": (-160, -50), "soft_tissue": (5, 100), "bone": (200, 3100)}

_PIXEL_MM = 2.0
_MIDLINE_PIXEL_MM = 3.0
_MIN_TRUNK_WIDTH_MM = 240
_MIN_CT_WIDTH_MM = 340


def midline_offset_mm(ct: Volume, point: ArrayLike) -> float | None:
    """Measure how far a point is to the patient's left of the trunk's middle, on its slice.

    Return None unless the slice shows a whole trunk: in a crop or a limb, the middle of the picture
    is not the middle of the patient.
    """
    if ct.voxels.shape[0] * ct.spacing_mm[0] < _MIN_CT_WIDTH_MM:
        return None
    centre = np.asarray(point, dtype=float)
    middle_of_ct = ct.to_patient((np.array(ct.voxels.shape) - 1) / 2)
    # A little wider than the CT, so that a trunk which is cut off can be seen to end in nothing.
    field_mm = 1.05 * float((ct.spacing_mm * ct.voxels.shape)[:2].max())
    section = CrossSection(
        np.append(middle_of_ct[:2], centre[2]), np.eye(3)[0], np.eye(3)[1], field_mm
    )
    points = section.points(round(field_mm / _MIDLINE_PIXEL_MM))
    hu = ct.sample(points)
    pieces, count = ndimage.label(_body(hu))
    if not count:
        return None
    trunk = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    across = points[trunk][:, 0]
    is_cut_off = np.isnan(hu[ndimage.binary_dilation(trunk, np.ones((1, 3)))]).any()
    middle = float(across.mean())
    # An arm that touches one side only would pull the middle towards it.
    is_lopsided = abs(middle - (across.min() + across.max()) / 2) > 12
    if is_cut_off or is_lopsided or np.ptp(across) < _MIN_TRUNK_WIDTH_MM:
        return None
    return float(centre[0]) - middle


def uniform_patches(scan: PetCt, ct: Volume) -> dict[str, Point]:
    """Find, for each density, the centre of an axial square that is wholly of that density."""
    patches: dict[str, Point] = {}
    low, high = scan.body_box
    for share in (0.5, 0.75, 0.25, 0.625, 0.375):
        if len(patches) == len(DENSITIES):
            break
        section = frame(scan, "axial", scan.pet.to_patient(np.rint(low + share * (high - low))))
        points = section.points(max(1, round(section.field_mm / _PIXEL_MM)))
        hu = ct.sample(points)
        body = _body(hu)
        for name, (least, most) in DENSITIES.items():
            if name in patches:
                continue
            purity = ndimage.uniform_filter(
                (body & (hu >= least) & (hu <= most)).astype(np.float32),
                size=round(DENSITY_BOX_MM / _PIXEL_MM) + 1,
                mode="constant",
            )
            candidates = points[purity >= 0.97]
            if len(candidates):
                patches[name] = as_point(
                    candidates[int(draw(name, len(candidates)) * len(candidates))]
                )
    return patches


def _body(hu: Array) -> Array:
    """Mask the patient on one slice, lungs included, without the table's shell and tubes."""
    return np.asarray(ndimage.binary_fill_holes(ndimage.binary_opening(hu > -400, iterations=2)))
