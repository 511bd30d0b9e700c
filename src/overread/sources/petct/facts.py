"""The facts of a PET/CT study, whatever layout it came from."""

from collections.abc import Iterator

import numpy as np

from overread.core.facts import DESCRIBED_LESIONS, STUDY, Fact
from overread.imaging import anatomy, appearance, regions
from overread.imaging.lesions import Lesion
from overread.imaging.organs import deepest_point, measure_region, share_inside
from overread.imaging.petct import PetCt
from overread.imaging.segment import Segment
from overread.imaging.volume import Point, as_point

# A lesion or box this near to the midline has no side.
_MIN_OFFSET_MM = 30.0
_ORGAN_SAMPLES = 200_000
_MIN_ORGAN_ML = 20


def petct_facts(scan: PetCt, *, exhaustive_masks: bool) -> list[Fact]:
    spacing = scan.pet.spacing_mm
    facts = [
        Fact(STUDY, "suv_rule", scan.suv_rule, "header"),
        Fact(STUDY, "centre", as_point(scan.centre), "pixels", "LPS mm"),
        Fact(STUDY, "tilt", round(scan.pet.tilt_degrees, 1), "header", "degrees"),
        Fact(STUDY, "pixel_diagonal", float(np.hypot(*spacing[:2])), "header", "mm"),
        Fact(STUDY, "length", float(np.ptp(scan.body_box[:, 2]) * spacing[2]), "pixels", "mm"),
    ]
    if scan.ct is not None:
        facts.append(Fact(STUDY, "ct", "present", "header"))
        for density, centre in anatomy.uniform_patches(scan, scan.ct).items():
            facts.append(Fact(f"density:{density}", "box_centre", centre, "pixels", "LPS mm"))
    for lesion in scan.lesions:
        facts += _lesion_facts(scan, lesion)
    for lesion in scan.lesions[:DESCRIBED_LESIONS]:
        facts += _appearance_facts(scan, lesion)
    if exhaustive_masks and scan.has_mask:
        facts += _facts_of_absence(scan)
    return facts


def organ_facts(scan: PetCt, segment: Segment) -> Iterator[Fact]:
    """Of a segment on the CT's grid, or on the PET's where there is no CT."""
    grid, subject = scan.ct or scan.pet, f"organ:{segment.name}"
    region = measure_region(segment, grid)
    yield Fact(subject, "volume", region.volume_ml, "mask", "ml")
    yield Fact(subject, "centroid", region.centroid_lps_mm, "mask", "LPS mm")
    if scan.ct is not None:
        yield Fact(subject, "mean_density", region.mean, "mask", "HU")
    spread = segment.indices[:: 1 + len(segment.indices) // _ORGAN_SAMPLES]
    uptake = scan.pet.sample(grid.to_patient(spread), smooth=False)
    if not np.isnan(uptake).any():
        yield Fact(subject, "suv_mean", float(uptake.mean(dtype=np.float64)), "mask", "SUVbw")
    if region.volume_ml >= _MIN_ORGAN_ML and (deepest := deepest_point(segment, grid)):
        centre, depth_mm = deepest
        if scan.pet.covers(centre):
            yield Fact(subject, "box_centre", centre, "mask", "LPS mm")
            yield Fact(subject, "depth", depth_mm, "mask", "mm")
    for lesion in scan.lesions[:DESCRIBED_LESIONS]:
        if share := share_inside(segment, grid, scan.pet.to_patient(lesion.indices)):
            yield Fact(f"lesion:{lesion.number}", f"in:{segment.name}", share, "mask", "share")


def _appearance_facts(scan: PetCt, lesion: Lesion) -> Iterator[Fact]:
    core_mean, core_lowest = appearance.core_uptake(scan, lesion) or (None, None)
    for name, value, unit in (
        ("hottest_voxel", as_point(scan.pet.to_patient(lesion.hottest_voxel)), "LPS mm"),
        ("middle_voxel", as_point(scan.pet.to_patient(appearance.middle_voxel(lesion))), "LPS mm"),
        ("extent", float(((np.ptp(lesion.indices, axis=0) + 1) * scan.pet.spacing_mm).max()), "mm"),
        ("slice_suv_mean", appearance.mean_on_hottest_slice(scan, lesion), "SUVbw"),
        ("apparent_volume", appearance.apparent_volume_ml(scan, lesion), "ml"),
        ("elongation", appearance.elongation(scan, lesion), "ratio"),
        ("core_mean", core_mean, "share of rim"),
        ("core_lowest", core_lowest, "share of rim"),
        ("density", appearance.density(scan, lesion), None),
    ):
        if value is not None:
            yield Fact(f"lesion:{lesion.number}", name, value, "mask", unit)


def _lesion_facts(scan: PetCt, lesion: Lesion) -> Iterator[Fact]:
    subject = f"lesion:{lesion.number}"
    yield Fact(subject, "volume", lesion.volume_ml, "mask", "ml")
    yield Fact(subject, "suv_max", lesion.suv_max, "mask", "SUVbw")
    yield Fact(subject, "suv_mean", lesion.suv_mean, "mask", "SUVbw")
    yield Fact(subject, "diameter", lesion.diameter_mm, "mask", "mm")
    yield Fact(subject, "centroid", lesion.centroid_lps_mm, "mask", "LPS mm")
    widest = regions.slice_centre(scan, lesion, lesion.widest_slice)
    yield Fact(subject, "widest_slice", widest, "mask", "LPS mm")
    across = scan.pet.to_patient(lesion.indices)[:, 0] - lesion.centroid_lps_mm[0]
    if side := _side(scan, lesion.centroid_lps_mm, float(np.abs(across).max())):
        yield Fact(subject, "side", side, "pixels")
    if box := regions.lesion_box(scan, lesion):
        yield from _box_facts(scan, subject, box)


def _facts_of_absence(scan: PetCt) -> Iterator[Fact]:
    """What can be said only when every lesion is drawn."""
    yield Fact(STUDY, "lesion_count", float(len(scan.lesions)), "mask")
    normal = regions.normal_uptake(scan)
    seen = regions.seen_on_mip(scan, normal)
    yield Fact(STUDY, "foci_on_mip", float(regions.groups_on_mip(scan, seen)), "mask")
    for lesion in seen:
        yield Fact(f"lesion:{lesion.number}", "on_mip", "seen", "pixels")
    largest = regions.lesion_box(scan, scan.lesions[0]) if scan.lesions else None
    size_mm = largest.size_mm if largest else regions.BOX_SIZES_MM[0]
    boxes = {"avid": regions.avid_box(scan, normal), "quiet": regions.quiet_box(scan, size_mm)}
    for uptake, box in boxes.items():
        if box:
            yield from _box_facts(scan, f"normal:{uptake}", box)


def _box_facts(scan: PetCt, subject: str, box: regions.Box) -> Iterator[Fact]:
    yield Fact(subject, "box_centre", box.centre_lps_mm, "mask", "LPS mm")
    yield Fact(subject, "box_size", box.size_mm, "mask", "mm")
    yield Fact(subject, "box_holds", "in 3D" if box.holds_in_3d else "axially", "mask")
    if side := _side(scan, box.centre_lps_mm, box.size_mm / 2):
        yield Fact(subject, "box_side", side, "pixels")


def _side(scan: PetCt, centre: Point, half_width_mm: float) -> str | None:
    offset = None if scan.ct is None else anatomy.midline_offset_mm(scan.ct, centre)
    if offset is None or abs(offset) < max(_MIN_OFFSET_MM, half_width_mm):
        return None
    return "left" if offset > 0 else "right"
