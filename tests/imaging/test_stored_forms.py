"""A film or a mask gives one result, however it is stored."""

import gzip
import zipfile

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom.pixels import pack_bits

from overread.core.errors import BadInputError
from overread.imaging.film import read_film, turned_box, turned_like
from overread.imaging.lesions import components
from overread.imaging.masks import read_segments
from overread.imaging.volume import Volume
from overread.sources.inspection import inspect_scan
from tests.dicom import item, pet_elements, square, write_rtstruct, write_seg, write_series
from tests.support import ingested, inspect, save_nifti, small_study

IN_SUV = pet_elements(Units="GML")
# How an upright film is stored under each Patient Orientation, from the standard's definition.
LAID = {
    "LF": lambda a: a,
    "RF": np.fliplr,
    "LH": np.flipud,
    "RH": lambda a: np.rot90(a, 2),
    "FL": np.transpose,
    "HL": lambda a: np.rot90(a, -1),
    "FR": np.rot90,
    "HR": lambda a: np.rot90(a, 2).T,
}


def refusal(path):
    with pytest.raises(BadInputError) as raised:
        inspect_scan(path, None, None)
    return str(raised.value)


def film(path, pixels, photometric="MONOCHROME2", **elements):
    dataset = item(SOPClassUID=pydicom.uid.ComputedRadiographyImageStorage, Modality="CR")
    dataset.set_pixel_data(np.ascontiguousarray(pixels, np.uint16), photometric, 16)
    dataset.update(elements)
    dataset.save_as(path, enforce_file_format=True)
    return path


def lut(entries, bits):
    table = item(LUTDescriptor=[len(entries), 0, bits])
    table.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return {"VOILUTSequence": [table]}


@settings(max_examples=60)
@given(
    st.integers(0, 99),
    st.sampled_from(sorted(LAID)),
    st.sampled_from([None, "MONOCHROME1", "INVERSE", "both"]),
    st.sampled_from([None, 65535, 5000]),
    st.sampled_from([None, "empty rescale", 12, 16]),
)
def test_a_film_is_one_picture_however_it_is_stored(
    tmp_path_factory, seed, laid, inverted, padding, scale
):
    values = np.random.default_rng(seed).integers(0, 4096, (12, 9))
    values[5, 3:5] = 0, 4095
    wanted, stored = np.rint(values * 255 / 4095), 4095 - values if inverted else values.copy()
    elements = {"PatientOrientation": list(laid)}
    if inverted in ("INVERSE", "both"):
        elements["PresentationLUTShape"] = "INVERSE"
    if padding:
        stored[0], wanted[0], elements["PixelPaddingValue"] = padding, 0, padding
    if scale == "empty rescale":
        elements |= {"RescaleSlope": None, "RescaleIntercept": None}
    elif scale:
        elements |= lut(np.arange(4096) * (2**scale - 1) // 4095, 16)
    photometric = "MONOCHROME1" if inverted in ("MONOCHROME1", "both") else "MONOCHROME2"
    path = tmp_path_factory.getbasetemp() / "stored.dcm"
    read = read_film(film(path, LAID[laid](stored), photometric, **elements))
    assert np.abs(np.asarray(read) - wanted).max() <= 1


@pytest.mark.parametrize("laid", LAID)
def test_boxes_and_masks_turn_with_their_film(tmp_path, laid):
    upright = np.zeros((20, 10), np.uint8)
    upright[2:6, 1:4] = 255
    stored = LAID[laid](upright)
    read = read_film(film(tmp_path / "a.dcm", stored, PatientOrientation=list(laid)))
    box = np.array(Image.fromarray(stored).getbbox()) / (stored.shape[::-1] * 2)
    assert turned_box(box, read) == pytest.approx((0.1, 0.1, 0.4, 0.3))
    assert (np.asarray(turned_like(Image.fromarray(stored), read)) == upright).all()


def test_a_lateral_film_is_not_turned(tmp_path):
    read = read_film(film(tmp_path / "a.dcm", [[0, 9]], PatientOrientation=["P", "F"]))
    assert np.asarray(read).tolist() == [[0, 255]]


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize(("tag", "turn"), [(6, LAID["HL"]), (8, np.rot90), (2, np.fliplr)])
def test_a_rotated_tiff_is_upright_and_whole(tmp_path, compression, tag, turn):
    pixels = np.random.default_rng(0).integers(0, 256, (200, 128), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.tif", tiffinfo={274: tag}, compression=compression)
    assert np.array_equal(read_film(tmp_path / "a.tif"), turn(pixels))


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._a.dcm", "junk")
        for each in files:
            archive.write(each, f"export/{each.name}")
    return path


def test_gzipped_and_zipped_films_are_read(tmp_path):
    (root := tmp_path / "ward").mkdir()
    plain = film(tmp_path / "a.dcm", np.arange(64 * 64).reshape(64, 64))
    (root / "b.dcm.gz").write_bytes(gzip.compress(plain.read_bytes()))
    for path in root / "b.dcm.gz", zipped(root / "c.zip", [plain]):
        assert np.array_equal(read_film(path), read_film(plain))
        assert inspect(path)["shape"] == [64, 64]
    (root / "t.csv").write_text("image,view\na.dcm,PA\nb.dcm,PA\n")
    studies, rejects = ingested(tmp_path, "cxr-table", root)
    assert (sorted(studies), rejects) == (["b.dcm.gz", "c.zip/export/a.dcm"], [])
    (root / "c.zip").write_bytes((root / "c.zip").read_bytes()[:200])
    assert "c.zip: is not a whole zip" in refusal(root / "c.zip")


def test_a_zipped_series_is_read(tmp_path):
    files = write_series(tmp_path / "pet", np.full((9, 9, 4), 2), IN_SUV)
    (root := tmp_path / "in").mkdir()
    assert inspect(zipped(root / "pet.zip", files)) == inspect(tmp_path / "pet")
    studies, rejects = ingested(tmp_path, "petct-dicom", root)
    assert (len(studies), rejects) == (1, [])


def test_spect_is_refused_as_spect(tmp_path):
    files = write_series(
        tmp_path / "nm", np.ones((9, 9, 3)), pet_elements(Modality="NM", Units=None)
    )
    assert all("SPECT" in refusal(each) for each in (files[0], tmp_path / "nm"))


def saved_as(source, ending):
    path = source.with_name(source.name.replace(".nii.gz", ending))
    if ending == ".hdr":
        image = nib.load(source)
        nib.save(nib.Nifti1Pair(image.get_fdata(), image.affine), path)
    else:
        SimpleITK.WriteImage(SimpleITK.ReadImage(source), path)
    return path


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    st.sampled_from([".nrrd", ".nhdr", ".mha", ".mhd", ".hdr", "seg", "padded seg", "0 or 1"]),
    st.sampled_from([4, -4]),
)
def test_a_mask_has_the_same_lesions_in_each_format(tmp_path_factory, seed, form, step):
    folder = tmp_path_factory.mktemp("mask")
    mask = np.random.default_rng(seed).random((21, 22, 12)) < 0.02
    if form.startswith("."):
        saved = save_nifti(
            folder / "m.nii.gz", mask[:: step // 4], (step, 4, 4), (80 * (step < 0), 0, 0)
        )
        path = saved_as(saved, form)
    else:
        kind = "FRACTIONAL" if form == "0 or 1" else "BINARY"
        path = write_seg(folder / "m", mask.T, [(0, 0, 4 * z) for z in range(12)], kind=kind)
    if form == "padded seg":
        dataset = pydicom.dcmread(path)
        dataset.PixelData = b"".join(pack_bits(each, pad=False) for each in mask.T.astype(np.uint8))
        dataset.save_as(path)
    (segment,) = read_segments(path, Volume(np.zeros(mask.shape), np.diag([4.0, 4, 4, 1])))
    wanted = components(np.argwhere(mask))
    assert [each.tolist() for each in components(segment.indices)] == [
        each.tolist() for each in wanted
    ]


@pytest.mark.parametrize("ending", [".nrrd", ".mhd", ".hdr"])
def test_a_study_in_another_format_has_its_niftis_facts(tmp_path, ending):
    small_study(tmp_path / "a/p/s")
    for path in small_study(tmp_path / "b/p/s").glob("*.nii.gz"):
        saved_as(path, ending)
        path.unlink()
    assert inspect(tmp_path / "b/p/s") == inspect(tmp_path / "a/p/s")
    assert list(ingested(tmp_path, "petct-nifti", tmp_path / "b")[0]) == ["p/s"]


def test_analyze_is_radiological_and_a_pair_needs_its_voxels(tmp_path):
    pet, mask = np.ones((9, 9, 9), np.float32) * 2, np.zeros((9, 9, 9), np.uint8)
    mask[8, 4, 4] = 1
    for name, voxels in ("pet", pet), ("mask", mask):
        nib.save(nib.AnalyzeImage(voxels, np.diag([-4.0, 4, 4, 1])), tmp_path / f"{name}.hdr")
    report = inspect(tmp_path / "pet.img", "--mask", tmp_path / "mask.img")
    assert report["lesions"][0]["centroid_lps_mm"] == [16, 0, 0]
    (tmp_path / "pet.img").unlink()
    assert "file of voxels" in refusal(tmp_path / "pet.hdr")


@pytest.mark.parametrize(
    ("rings", "count"),
    [
        ([(4.5, 14.5), (9.5, 19.5)], 175),
        ([(4.5, 14.5), (4.5, 14.5)], 100),
        ([(0.5, 20.5), (4.5, 14.5), (6.5, 8.5)], 304),
        ([(0.5, 20.5), (0.5, 10.5)], 300),
    ],
)
def test_only_a_contour_wholly_within_another_is_a_hole(tmp_path, rings, count):
    path = write_rtstruct(tmp_path / "rs", {"GTV": [square(*each, 1) for each in rings]})
    (segment,) = read_segments(path, Volume(np.zeros((30, 30, 3)), np.eye(4)))
    assert len(segment.indices) == count


def test_a_fractional_seg_that_is_all_faint_is_refused(tmp_path):
    path = write_seg(tmp_path / "m", [np.full((4, 4), 90)], [(0, 0, 0)], kind="FRACTIONAL")
    with pytest.raises(BadInputError, match="threshold it"):
        list(read_segments(path, Volume(np.zeros((4, 4, 2)), np.diag([4.0, 4, 4, 1]))))


def test_regions_that_touch_are_counted(tmp_path):
    study, labels = small_study(tmp_path / "in/p/s"), np.zeros((20, 20, 20))
    labels[4:7, 9, 11], labels[12, 12, 12] = (1, 2, 3), 4
    save_nifti(study / "mask.nii.gz", labels)
    assert (len((report := inspect(study))["lesions"]), report["note"][:9]) == (2, "3 regions")
    assert ingested(tmp_path, "petct-nifti", tmp_path / "in")[0]["p/s"].facts["merged_regions"] == 3


@pytest.mark.parametrize(
    ("elements", "pixels", "greys"),
    [
        (
            {"ModalityLUTSequence": lut(range(4096), 12)["VOILUTSequence"]},
            [0, 1365, 2730, 4095],
            [0, 85, 170, 255],
        ),
        (lut(np.arange(4096) * 65535 // 4095, 12), [0, 1024, 2048, 4095], [0, 64, 128, 255]),
        (lut(np.arange(4096) // 16, 8), [0, 1024, 2048, 4095], [0, 64, 128, 255]),
        (
            {"WindowCenter": 1000, "WindowWidth": 1000, "VOILUTFunction": ""},
            [0, 500, 1000, 1500],
            [0, 0, 128, 255],
        ),
    ],
)
def test_a_lookup_table_of_any_depth_and_a_window_with_no_function_are_applied(
    tmp_path, elements, pixels, greys
):
    read = read_film(film(tmp_path / "a.dcm", [pixels], **elements))
    assert np.asarray(read)[0].tolist() == pytest.approx(greys, abs=1)
