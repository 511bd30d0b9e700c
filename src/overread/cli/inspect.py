"""overread inspect"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from overread.cli.columns import columns
from overread.errors import BadInputError, UsageError
from overread.imaging.film import read_film
from overread.imaging.nifti import is_nifti, read_nifti
from overread.imaging.petct import PetCt, assemble, looks_like_ct
from overread.imaging.regions import slice_centre
from overread.imaging.render import Scan, render
from overread.imaging.view import View, suv_range
from overread.imaging.volume import Volume
from overread.sources import visible
from overread.sources.petct_nifti import assign_roles

Reading = tuple[dict[str, Any], Scan, View]
_LESION_FIELDS = ("volume_ml", "suv_max", "suv_mean", "diameter_mm", "centroid_lps_mm")


def inspect(path: Path, mask: Path | None, as_json: bool, png: Path | None) -> None:
    for given in filter(None, (path, mask)):
        if not given.exists():
            raise UsageError(f"{given} does not exist; check the path")
    report, scan, view = _read(path, mask)
    if mask and "lesions" not in report:
        raise UsageError(f"{path} is not a PET, and --mask goes only with one; leave it out")
    if png:
        render(scan, view).save(png, "PNG")
    if as_json:
        print(json.dumps(report, indent=1))
        return
    lesions = report.pop("lesions", [])
    for name, value in report.items():
        print(f"{name}: {f'{value:.5g}' if isinstance(value, float) else value}")
    if lesions:
        print("\n" + columns(_LESION_FIELDS, [list(lesion.values()) for lesion in lesions]))


def _read(path: Path, mask: Path | None) -> Reading:
    if path.is_dir():
        files = sorted(filter(visible, path.iterdir()))
        if not any(map(is_nifti, files)):
            raise BadInputError(
                path, "holds no NIfTI file; give a film, a volume or a study's folder"
            )
        roles = assign_roles(path, files)
        pet = roles["pet"]
        return _pet(assemble(read_nifti(pet), pet, roles.get("ct"), mask or roles.get("mask")))
    if not is_nifti(path):
        return _film(read_film(path, chest_only=False))
    volume = read_nifti(path)
    return _ct(volume) if looks_like_ct(volume) else _pet(assemble(volume, path, None, mask))


def _film(film: Image.Image) -> Reading:
    return {"modality": "cxr", "shape": [film.height, film.width]}, film, View("film")


def _ct(ct: Volume) -> Reading:
    report = {
        "modality": "ct",
        **_grid(ct),
        "hu_min": float(ct.voxels.min()),
        "hu_max": float(ct.voxels.max()),
    }
    # A view is framed by the uptake; with no PET, the patient's outline stands in for it.
    return report, PetCt(Volume(ct.voxels > -400, ct.affine), ct), View("ct", "axial")


def _pet(scan: PetCt) -> Reading:
    report = {
        "modality": "pet" if scan.ct is None else "petct",
        **_grid(scan.pet),
        "units": "SUV, recognised from the values",
    }
    view = View("mip", "coronal", suv_range=suv_range(None))
    if scan.labels is not None:
        inside = scan.pet.voxels[scan.labels.voxels > 0]
        for name, statistic in (("min", np.min), ("median", np.median), ("max", np.max)):
            report[f"suv_{name}"] = float(statistic(inside)) if inside.size else None
        report["lesions"] = [
            {name: getattr(lesion, name) for name in _LESION_FIELDS} for lesion in scan.lesions
        ]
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
