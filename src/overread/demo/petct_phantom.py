"""A trunk of ellipsoids with normal FDG uptake, and spherical lesions of known size and SUV."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from overread.hashing import digest
from overread.imaging.volume import Array, Point

_FIELD_MM = np.array([400.0, 304.0, 640.0])
_PET_SPACING_MM = np.array([4.0, 4.0, 4.0])
_CT_SPACING_MM = np.array([2.0, 2.0, 4.0])
_LONG = 2000
# Centre and half-axes in LPS mm, HU and SUV. Later ones are painted over earlier ones.
_ORGANS = {
    "fat": ((0, 0, 0), (178, 128, _LONG), -100, 0.35),
    "muscle": ((0, 4, 0), (150, 96, _LONG), 45, 0.75),
    "right lung": ((-80, 4, 175), (56, 72, 110), -820, 0.4),
    "left lung": ((80, 4, 175), (56, 72, 110), -820, 0.4),
    "heart": ((20, -36, 105), (48, 40, 42), 40, 3.5),
    "liver": ((-56, -6, 10), (82, 70, 62), 70, 2.2),
    "spleen": ((100, 32, 15), (30, 36, 45), 60, 1.8),
    "right kidney": ((-66, 52, -75), (24, 24, 44), 30, 4.5),
    "left kidney": ((66, 52, -65), (24, 24, 44), 30, 4.5),
    "bladder": ((0, -36, -255), (36, 32, 30), 10, 18.0),
    "spine": ((0, 62, 0), (22, 22, _LONG), 450, 1.3),
}


@dataclass(frozen=True)
class Sphere:
    """Its SUV falls from `suv_max` at the centre to 60% of that at the rim."""

    centre_lps_mm: Point
    diameter_mm: float
    suv_max: float


def write_autopet(root: Path, cohort: Sequence[Sequence[Sphere]]) -> list[Path]:
    """One patient for each list of lesions, as autoPET's FDG release lays them out."""
    folders = []
    for number, lesions in enumerate(cohort):
        folder = root / f"PETCT_{digest('phantom', number)[:10]}" / "01-01-2000-phantom"
        folder.mkdir(parents=True, exist_ok=True)
        for name, image in draw_petct(lesions, seed=number).items():
            nib.save(image, folder / f"{name}.nii.gz")
        folders.append(folder)
    return folders


def draw_petct(lesions: Sequence[Sphere], seed: int) -> dict[str, nib.Nifti1Image]:
    random = np.random.default_rng(seed)
    build = random.uniform(0.96, 1.06)
    pet_axes, ct_axes = _axes(_PET_SPACING_MM), _axes(_CT_SPACING_MM)
    suv, hu = (
        np.zeros(np.broadcast(*pet_axes).shape),
        np.full(np.broadcast(*ct_axes).shape, -1000.0),
    )
    for centre, half_axes, density, uptake in _ORGANS.values():
        shape = np.multiply(centre, build), np.multiply(half_axes, build)
        suv[_radius(pet_axes, *shape) <= 1] = uptake * random.uniform(0.9, 1.1)
        hu[_radius(ct_axes, *shape) <= 1] = density
    suv = ndimage.gaussian_filter(suv * random.normal(1, 0.25, suv.shape).clip(0), 0.9)
    mask = np.zeros(suv.shape, dtype=np.uint8)
    for lesion in lesions:
        shape = np.array(lesion.centre_lps_mm), np.full(3, lesion.diameter_mm / 2)
        radius = _radius(pet_axes, *shape)
        inside = radius <= 1
        profile = 1 - 0.4 * radius[inside] ** 2
        suv[inside], mask[inside] = lesion.suv_max * profile / profile.max(), 1
        hu[_radius(ct_axes, *shape) <= 1] = 35
    hu += (hu > -1000) * random.normal(0, 8, hu.shape)
    return {
        "SUV": _nifti(suv.astype(np.float32), _PET_SPACING_MM),
        "SEG": _nifti(mask, _PET_SPACING_MM),
        "CT": _nifti(hu.round().astype(np.int16), _CT_SPACING_MM),
    }


def _axes(spacing: Array) -> tuple[Array, ...]:
    """The voxel centres along each axis, ready to broadcast."""
    lines = [
        np.arange(step - field, field, 2 * step) / 2
        for field, step in zip(_FIELD_MM, spacing, strict=True)
    ]
    return np.ix_(*lines)


def _radius(axes: tuple[Array, ...], centre: Array, half_axes: Array) -> Array:
    squares = [
        ((axis - at) / half) ** 2 for axis, at, half in zip(axes, centre, half_axes, strict=True)
    ]
    return np.asarray(np.sqrt(squares[0] + squares[1] + squares[2]))


def _nifti(voxels: Array, spacing: Array) -> nib.Nifti1Image:
    to_ras = np.array([-1, -1, 1])
    affine = np.diag([*(spacing * to_ras), 1])
    affine[:3, 3] = (spacing - _FIELD_MM) / 2 * to_ras
    image = nib.Nifti1Image(voxels, affine)
    image.header.set_xyzt_units("mm")
    return image
