"""Reading NIfTI volumes."""

import gzip
from pathlib import Path

import nibabel as nib
import numpy as np

from overread.errors import BadInputError, one_line
from overread.imaging.volume import Array, Volume

SUFFIXES = (".nii", ".nii.gz")
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
# The format's readers agree that an unset unit means millimetres.
_MM_PER_UNIT = {"mm": 1.0, "unknown": 1.0, "meter": 1000.0, "micron": 0.001}


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def read_nifti(path: Path) -> Volume:
    try:
        image = _load(path)
        voxels = np.asarray(image.dataobj, dtype=np.float32)
        affine = _affine(path, image.header)
    except BadInputError:
        raise
    except Exception as error:  # a damaged file fails in gzip, zlib, nibabel or numpy
        raise BadInputError(
            path, f"not a readable NIfTI file ({one_line(error)}); copy or convert it again"
        ) from None
    if voxels.ndim < 3 or np.prod(voxels.shape[3:]) != 1 or voxels.size == 0:
        raise BadInputError(path, f"has shape {voxels.shape}, not one 3-D volume; save one frame")
    return Volume.oriented(voxels.reshape(voxels.shape[:3], order="A"), affine)


def _load(path: Path) -> nib.Nifti1Image:
    data = path.read_bytes()
    # nibabel stops short of gzip's checksum, and would take damaged voxels for real ones.
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    kind = nib.Nifti2Image if data[4:7] == b"n+2" else nib.Nifti1Image
    if kind is nib.Nifti1Image and data[344:347] != b"n+1":
        raise ValueError("it has no NIfTI header")
    return kind.from_bytes(data)


def _affine(path: Path, header: nib.Nifti1Header) -> Array:
    forms = [header.get_sform(coded=True), header.get_qform(coded=True)]
    affines = [affine for affine, code in forms if code]
    if not affines:
        raise BadInputError(
            path, "neither qform nor sform is set, so left and right are unknown; convert it again"
        )
    if not np.isfinite(affines[0]).all() or np.linalg.matrix_rank(affines[0][:3, :3]) < 3:
        raise BadInputError(path, "its affine has no volume; convert it again")
    if not np.allclose(affines[0], affines[-1], rtol=0, atol=0.05):
        raise BadInputError(
            path, "its qform and sform disagree about where the voxels lie; unset the wrong one"
        )
    scale = _MM_PER_UNIT[header.get_xyzt_units()[0]]
    return np.asarray(np.diag([scale, scale, scale, 1.0]) @ _RAS_TO_LPS @ affines[0])
