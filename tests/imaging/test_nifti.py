import nibabel as nib
import numpy as np
import pytest

from overread.core.errors import BadInputError
from overread.imaging.nifti import read_nifti
from tests.support import save_nifti

VOXELS = np.random.default_rng(0).random((6, 7, 8)).astype(np.float32)


def test_a_voxel_on_the_patients_left_has_positive_x(tmp_path):
    voxels = np.zeros((11, 11, 11), np.float32)
    voxels[0, 10, 3] = 1  # in RAS: 10 mm left, 10 mm forward, 4 mm down
    affine = nib.affines.from_matvec(2 * np.eye(3), [-10, -10, -10])
    nib.save(nib.Nifti1Image(voxels, affine), tmp_path / "a.nii")
    volume = read_nifti(tmp_path / "a.nii")
    assert volume.to_patient(np.argwhere(volume.voxels)).tolist() == [[10, -10, -4]]


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_slope_units_and_a_single_frame_are_honoured(tmp_path, kind):
    image = kind(np.full((3, 3, 3, 1), 4, np.int16), np.diag([0.002, 0.002, 0.002, 1]))
    image.header.set_xyzt_units("meter")
    image.header.set_slope_inter(0.5, 1)
    nib.save(image, tmp_path / "a.nii.gz")
    volume = read_nifti(tmp_path / "a.nii.gz")
    assert volume.voxels.shape == (3, 3, 3)
    assert volume.voxels.max() == 3
    assert volume.voxel_ml == pytest.approx(0.008)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"<html>Not found</html>",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-200] + bytes([data[-200] ^ 4]) + data[-199:],
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage):
    path = save_nifti(tmp_path / "a.nii.gz", VOXELS)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BadInputError, match=r"a\.nii\.gz: not a readable NIfTI"):
        read_nifti(path)


@pytest.mark.parametrize(
    ("sform", "qform", "cause"),
    [(None, None, "left and right are unknown"), (np.eye(4), np.diag([-1, 1, 1, 1]), "disagree")],
)
def test_an_unsure_orientation_is_refused(tmp_path, sform, qform, cause):
    image = nib.Nifti1Image(VOXELS, None)
    image.set_sform(sform, code=int(sform is not None))
    image.set_qform(qform, code=int(qform is not None))
    nib.save(image, tmp_path / "a.nii")
    with pytest.raises(BadInputError, match=cause):
        read_nifti(tmp_path / "a.nii")
