"""A PET in SUV with its CT and lesion mask, checked against each other."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from overread.errors import BadInputError
from overread.imaging.lesions import Lesion, label_lesions, measure_lesions
from overread.imaging.nifti import read_nifti
from overread.imaging.volume import Array, Volume
from overread.tables import MAX_PLAUSIBLE_SUV

# The 99th percentile of a PET in SUV lies in this range; in Bq/ml it is in the thousands.
_SUV_LEVELS = (0.1, 100.0)
_BODY_SUV = 0.15
_BODY_MARGIN_MM = 20


@dataclass(frozen=True)
class PetCt:
    pet: Volume
    ct: Volume | None = None
    # On the PET's grid: 0 outside lesions, and 1 in the largest.
    labels: Volume | None = None

    @cached_property
    def lesions(self) -> list[Lesion]:
        return [] if self.labels is None else measure_lesions(self.pet, self.labels.voxels)

    @cached_property
    def body_box(self) -> Array:
        """The first and last PET index of the patient, with a margin: what a view frames."""
        inside = self.pet.voxels > _BODY_SUV
        if self.labels is not None:
            inside |= self.labels.voxels > 0
        if not inside.any():
            inside[:] = True
        spans = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        margin = np.ceil(_BODY_MARGIN_MM / self.pet.spacing_mm).astype(int)
        box = np.array(
            [[span[0] for span in spans] - margin, [span[-1] for span in spans] + margin]
        )
        return np.asarray(box.clip(0, np.array(inside.shape) - 1))

    @property
    def centre(self) -> Array:
        return self.pet.to_patient(self.body_box.sum(axis=0) // 2)


def looks_like_ct(volume: Volume) -> bool:
    """Fat and air make a good share of any CT negative."""
    return bool((volume.voxels < -50).mean() > 0.001)


def assemble(pet: Volume, pet_path: Path, ct_path: Path | None, mask_path: Path | None) -> PetCt:
    pet = _as_suv(pet, pet_path)
    scan = PetCt(
        pet,
        None if ct_path is None else _read_ct(ct_path, pet),
        None if mask_path is None else _read_mask(mask_path, pet),
    )
    for lesion in scan.lesions:
        if not 0 < lesion.suv_max <= MAX_PLAUSIBLE_SUV:
            raise BadInputError(
                pet_path,
                f"a lesion has an SUVmax of {lesion.suv_max:.4g}, which is not plausible; check the"
                " PET's units, and that the mask belongs to it",
            )
    return scan


def _as_suv(pet: Volume, path: Path) -> Volume:
    if looks_like_ct(pet):
        raise BadInputError(path, "has the negative values of a CT; check which file is the PET")
    # Resampling tools write NaN outside the field of view.
    voxels = pet.voxels if np.isfinite(pet.voxels).all() else np.nan_to_num(pet.voxels, nan=0)
    positive = voxels[voxels > 0]
    if not positive.size:
        raise BadInputError(path, "has no uptake at all; convert the PET again")
    sample = positive[:: 1 + len(positive) // 100_000]
    level = float(np.percentile(sample, 99))
    is_whole_numbers = bool((sample == np.rint(sample)).all())
    if level > _SUV_LEVELS[1]:
        cause = f"its 99th percentile is {level:.0f}, which looks like Bq/ml or counts"
    elif level < _SUV_LEVELS[0] or positive.max() == 1:
        cause = f"its highest value is {positive.max():.3g}, which looks normalised"
    elif is_whole_numbers and positive.max() == 255:
        cause = "it holds whole numbers up to 255, which looks like an 8-bit picture"
    else:
        return Volume(voxels, pet.affine)
    raise BadInputError(path, f"is not in SUV: {cause}; convert the PET to body-weight SUV")


def _read_ct(path: Path, pet: Volume) -> Volume:
    ct = read_nifti(path)
    if not looks_like_ct(ct):
        raise BadInputError(
            path, "is not in Hounsfield units (nothing is as low as fat); save it with its rescale"
        )
    lattice = np.stack(np.meshgrid(*(np.linspace(0, 1, count) for count in (17, 17, 65))), axis=-1)
    if not pet.covers(ct.to_patient(lattice * (np.array(ct.voxels.shape) - 1))).any():
        raise BadInputError(path, "does not overlap the PET; save both in the same coordinates")
    return ct


def _read_mask(path: Path, pet: Volume) -> Volume:
    mask = read_nifti(path)
    drawn = mask.voxels[mask.voxels != 0]
    if not (np.abs(drawn - np.rint(drawn)) < 1e-3).all() or (drawn < -0.5).any():
        raise BadInputError(path, "is not a mask of whole numbers from 0 up; threshold it first")
    inside = mask.voxels > 0.5
    if not inside.any():
        return Volume(np.zeros(pet.voxels.shape, np.int32), pet.affine)
    on_pet = Volume(inside.view(np.uint8), mask.affine).on_grid_of(pet).voxels
    covered = pet.covers(mask.to_patient(np.argwhere(inside))).mean()
    if covered < 0.95 or not on_pet.any():
        raise BadInputError(
            path,
            "the mask misses the PET's voxels, in whole or part; check that it is this study's",
        )
    return Volume(label_lesions(on_pet), pet.affine)
