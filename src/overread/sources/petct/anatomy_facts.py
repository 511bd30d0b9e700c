"""Measure the facts of a scan that come from its masks and its CT rather than from uptake."""

from collections.abc import Iterator

import numpy as np

from overread.core.facts import DESCRIBED_LESIONS, STUDY, Fact
from overread.imaging import anatomy, appearance, regions
from overread.imaging.lesions import Lesion
from overread.imaging.organs import deepest_point, measure_region, share_inside
from overread.imaging.petct import PetCt
from overread.imaging.volume import Array, Point, Segment, as_point

# A lesion or box this near to the midline has no side.
_MIN_OFFSET_MM = 30.0
_MIN_ORGAN_ML = 20


def anatomy_facts(scan: PetCt) -> Iterator[Fact]:
    spacing = scan.pet.spacing_mm
    yield Fact(STUDY, "centre", as_point(scan.centre), "pixels", "LPS mm")
    yield Fact(STUDY, "bounds", _bounds(scan, scan.body_box), "pixels", "LPS mm")
    yield Fact(STUDY, "tilt", round(scan.pet.tilt_degrees, 1), "header", "degrees")
    yield Fact(STUDY, "pixel_diagonal", float(np.hypot(*spacing[:2])), "header", "mm")
    yield Fact(STUDY, "length", float(np.ptp(scan.body_box[:, 2]) * spacing[2]), "pixels", "mm")
    if scan.ct is not None:
        yield Fact(STUDY, "ct", "present", "header")
        for density, centre in anatomy.uniform_patches(scan, scan.ct).items():
            yield Fact(f"density:{density}", "box_centre", centre, "pixels", "LPS mm")
    for lesion in scan.lesions:
        yield from _lesion_facts(scan, lesion)
    for lesion in scan.lesions[:DESCRIBED_LESIONS]:
        yield from _shape_facts(scan, lesion)


def organ_facts(scan: PetCt, segment: Segment) -> Iterator[Fact]:
    """Yield the facts of a segment on the CT's grid, or on the PET's if there is no CT."""
    grid, subject = scan.ct or scan.pet, f"organ:{segment.name}"
    region = measure_region(segment, grid)
    yield Fact(subject, "volume", region.volume_ml, "mask", "ml")
    yield Fact(subject, "centroid", region.centroid_lps_mm, "mask", "LPS mm")
    if scan.ct is not None:
        yield Fact(subject, "mean_density", region.mean, "mask", "HU")
    if region.volume_ml >= _MIN_ORGAN_ML and (deepest := deepest_point(segment, grid)):
        centre, depth_mm = deepest
        if scan.pet.covers(centre):
            yield Fact(subject, "box_centre", centre, "mask", "LPS mm")
            yield Fact(subject, "depth", depth_mm, "mask", "mm")
    for lesion in scan.lesions[:DESCRIBED_LESIONS]:
        if share := share_inside(segment, grid, scan.pet.to_patient(lesion.indices)):
            yield Fact(f"lesion:{lesion.number}", f"in:{segment.name}", share, "mask", "share")


def box_facts(scan: PetCt, subject: str, box: regions.Box) -> Iterator[Fact]:
    yield Fact(subject, "box_centre", box.centre_lps_mm, "mask", "LPS mm")
    yield Fact(subject, "box_size", regions.BOX_MM, "mask", "mm")
    yield Fact(subject, "box_holds", "in 3D" if box.holds_in_3d else "axially", "mask")
    if side := side_of(scan, box.centre_lps_mm, regions.BOX_MM / 2):
        yield Fact(subject, "box_side", side, "pixels")


def side_of(scan: PetCt, centre: Point, half_width_mm: float) -> str | None:
    offset = None if scan.ct is None else anatomy.midline_offset_mm(scan.ct, centre)
    if offset is None or abs(offset) < max(_MIN_OFFSET_MM, half_width_mm):
        return None
    return "left" if offset > 0 else "right"


def _bounds(scan: PetCt, indices: Array) -> tuple[float, ...]:
    """Return the lowest and then the highest corner of the box round some voxels."""
    points = scan.pet.to_patient(indices)
    return (*as_point(points.min(axis=0)), *as_point(points.max(axis=0)))


def _lesion_facts(scan: PetCt, lesion: Lesion) -> Iterator[Fact]:
    subject = f"lesion:{lesion.number}"
    yield Fact(subject, "volume", lesion.volume_ml, "mask", "ml")
    yield Fact(subject, "diameter", lesion.diameter_mm, "mask", "mm")
    yield Fact(subject, "centroid", lesion.centroid_lps_mm, "mask", "LPS mm")
    yield Fact(subject, "bounds", _bounds(scan, lesion.indices), "mask", "LPS mm")
    widest = regions.slice_centre(scan, lesion, lesion.widest_slice)
    yield Fact(subject, "widest_slice", widest, "mask", "LPS mm")
    across = scan.pet.to_patient(lesion.indices)[:, 0] - lesion.centroid_lps_mm[0]
    if side := side_of(scan, lesion.centroid_lps_mm, float(np.abs(across).max())):
        yield Fact(subject, "side", side, "pixels")


def _shape_facts(scan: PetCt, lesion: Lesion) -> Iterator[Fact]:
    middle, widest = (
        as_point(scan.pet.to_patient(appearance.middle_voxel(lesion, index)))
        for index in (None, lesion.widest_slice)
    )
    for name, value, unit in (
        ("middle_voxel", middle, "LPS mm"),
        ("widest_voxel", widest, "LPS mm"),
        ("extent", float(((np.ptp(lesion.indices, axis=0) + 1) * scan.pet.spacing_mm).max()), "mm"),
        ("apparent_volume", appearance.apparent_volume_ml(scan, lesion), "ml"),
        ("elongation", appearance.elongation(scan, lesion), "ratio"),
        ("density", appearance.density(scan, lesion), None),
    ):
        if value is not None:
            yield Fact(f"lesion:{lesion.number}", name, value, "mask", unit)
