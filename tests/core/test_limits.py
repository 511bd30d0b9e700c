"""Each file here is small on disk and claims, or expands to, more than its limit."""

import gzip
import struct
import zipfile
import zlib

import nibabel as nib
import numpy as np
import pytest

from overread.core import limits
from overread.core.errors import BadInputError
from overread.core.spreadsheets import read_text
from overread.imaging.dicom.series import read_pet
from overread.imaging.film import read_film
from overread.imaging.nifti import read_nifti
from overread.sources import Entry
from overread.sources.mimic.reports import index_reports, read_report
from tests.dicom import item, pet_elements, save, with_pixels
from tests.support import save_nifti


def test_the_limits_are_above_a_whole_body_ct():
    assert 512 * 512 * 3000 < limits.MAX_VOXELS <= limits.MAX_IMAGE_BYTES / 4


def test_a_volume_with_too_many_voxels_is_refused_from_its_header(tmp_path):
    header = nib.Nifti1Image(np.zeros((1, 1, 1), np.uint8), np.eye(4)).header
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(9))
    with pytest.raises(BadInputError, match="8,000,000,000 pixels"):
        read_nifti(tmp_path / "a.nii")
    dataset = with_pixels(item(**pet_elements()), np.zeros((2, 2)))
    dataset.Rows = dataset.Columns = 60_000
    with pytest.raises(BadInputError, match="over the limit"):
        read_pet([save(dataset, tmp_path / "a.dcm")])


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_film_with_too_many_pixels_is_refused_from_its_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    (tmp_path / "a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
        + chunk(b"IDAT0")
    )
    with pytest.raises(BadInputError, match="limit"):
        read_film(tmp_path / "a.png")


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "a.png").open("wb") as file:
        file.truncate(limits.MAX_IMAGE_BYTES + 1)
    with pytest.raises(BadInputError, match="limit of 4,096 MiB"):
        read_film(tmp_path / "a.png")


def test_archives_that_expand_too_far_are_refused(tmp_path):
    padding = bytes(20 * limits.MIB)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(padding))
    volume = save_nifti(tmp_path / "a.nii", np.ones((2, 2, 2)))
    volume.write_bytes(gzip.compress(volume.read_bytes() + padding))
    with zipfile.ZipFile(tmp_path / "r.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("s1.txt", padding)
    entry = Entry(
        "1",
        "1",
        {},
        None,
        {"zipped_report": index_reports(tmp_path / "r.zip", is_required=True)[1]},
    )
    for read in (
        lambda: read_text(tmp_path / "t.csv.gz", limits.MIB),
        lambda: read_nifti(volume),
        lambda: read_report(entry),
    ):
        with pytest.raises(BadInputError, match="more than the limit"):
            read()
