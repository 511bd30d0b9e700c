"""Measure one film, series or study that belongs to no configured source."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from overread.core.errors import BadInputError, UsageError
from overread.core.tables import Row
from overread.imaging.masks import lesion_names, read_organs, read_segments
from overread.imaging.organs import measure_region
from overread.imaging.petct import PetCt, checked_voxels, ct_alone
from overread.imaging.regions import slice_centre
from overread.imaging.view import View, suv_range
from overread.imaging.volume import Segment, Volume
from overread.imaging.volume_files import header_of, is_volume
from overread.modalities.petct.render import render
from overread.modalities.picture.modality import fit_film
from overread.sources.loose import open_loose
from overread.sources.petct.layouts import nifti_files
from overread.sources.petct.source import with_segments

Reading = tuple[dict[str, Any], Any, View]
_LESION_FIELDS = ("volume_ml", "suv_max", "suv_mean", "diameter_mm", "centroid_lps_mm")


def inspect_scan(
    path: Path, mask: Path | None, rois: list[str] | None
) -> tuple[Row, Callable[[], Image.Image]]:
    """Return a scan's measurements, and a function that draws it as a model would see it."""
    for given in filter(None, (path, mask)):
        if not given.exists():
            raise UsageError(f"{given} does not exist; check the path")
    mask = mask and header_of(mask)
    opened = open_loose(path, with_mask=mask is None, lesion_rois=rois)
    if isinstance(opened, PetCt):
        report, scan, view = _pet(_with_mask(opened, path, mask, rois) if mask else opened)
    elif isinstance(opened, Volume):
        report, scan, view = _ct(opened, mask, rois)
    elif mask:
        raise UsageError(f"{path} is a film, and --mask goes with a PET or CT; leave it out")
    else:
        report, scan, view = _film(opened)
    return report, lambda: render(scan, view)[0] if isinstance(scan, PetCt) else fit_film(scan)


def _segments(
    mask: Path, rois: list[str] | None, target: Volume, *drawn_on: Volume
) -> list[Segment]:
    if mask.is_dir() and (volumes := nifti_files(mask)):
        segments = list(read_organs(volumes, target))
    else:
        files = sorted(mask.glob("[!.]*")) if mask.is_dir() else [mask]
        segments = [
            segment for file in files for segment in read_segments(file, target, drawn_on=drawn_on)
        ]
    if rois is None:
        return segments
    names = [segment.name for segment in segments]
    if not (wanted := lesion_names(names, rois)):
        raise UsageError(
            f"{mask} has no region that fits --roi; it has {', '.join(map(repr, names))}"
        )
    return [segment for segment in segments if segment.name in wanted]


def _with_mask(scan: PetCt, path: Path, mask: Path, rois: list[str] | None) -> PetCt:
    segments = _segments(mask, rois, scan.pet, *filter(None, (scan.pet, scan.ct)))
    names = [segment.name for segment in segments]
    if rois is None and len(segments) > 1 and not is_volume(mask):
        if not (wanted := lesion_names(names, None)):
            raise BadInputError(
                mask, f"has the regions {', '.join(map(repr, names))}; name the lesions with --roi"
            )
        segments = [segment for segment in segments if segment.name in wanted]
    return with_segments(scan, path, {mask: segments})


def _film(film: Image.Image) -> Reading:
    return {"modality": "cxr", "shape": [film.height, film.width]}, film, View("film")


def _ct(ct: Volume, mask: Path | None, rois: list[str] | None) -> Reading:
    report = {
        "modality": "ct",
        **_grid(ct),
        "hu_min": float(ct.voxels.min()),
        "hu_max": float(ct.voxels.max()),
    }
    if mask:
        segments = _segments(mask, rois, ct)
        checked_voxels(segments, mask)
        regions = (
            asdict(measure_region(segment, ct)) for segment in segments if len(segment.indices)
        )
        report["segments"] = [
            {"mean_hu" if key == "mean" else key: value for key, value in region.items()}
            for region in regions
        ]
    return report, ct_alone(ct), View("ct", "axial")


def _pet(scan: PetCt) -> Reading:
    report = {
        "modality": "pet" if scan.ct is None else "petct",
        **_grid(scan.pet),
        "suv_rule": scan.suv_rule,
    }
    view = View("mip", "coronal", suv_range=suv_range(None))
    if scan.has_mask:
        inside = np.concatenate(
            [[], *(scan.pet.voxels[tuple(lesion.indices.T)] for lesion in scan.lesions)]
        )
        for name, statistic in (("min", np.min), ("median", np.median), ("max", np.max)):
            report[f"suv_{name}"] = float(statistic(inside)) if inside.size else None
        report["lesions"] = [
            {name: getattr(lesion, name) for name in _LESION_FIELDS} for lesion in scan.lesions
        ]
    if scan.merged_regions:
        report["note"] = f"{scan.merged_regions} regions touch another, and are merged with it"
    if scan.lesions:
        through = slice_centre(scan, scan.lesions[0], scan.lesions[0].hottest_voxel[2])
        view = View(
            "pet" if scan.ct is None else "fused",
            "axial",
            through,
            suv_range(None),
            outlined_lesion=1,
        )
    return report, scan, view


def _grid(volume: Volume) -> dict[str, Any]:
    return {"shape": list(volume.voxels.shape), "spacing_mm": volume.spacing_mm.round(4).tolist()}
