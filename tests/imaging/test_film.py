import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image

from overread.core.errors import BadInputError
from overread.imaging.film import read_film
from tests.dicom import write_film


def save_dicom(path, values, photometric, **elements):
    write_film(path, np.array([values]), photometric, **elements)
    return path


def grey(path):
    return np.asarray(read_film(path))[0].tolist()


@pytest.mark.parametrize(
    ("values", "photometric", "elements", "expected"),
    [
        ([0, 4095], "MONOCHROME1", {}, [255, 0]),
        ([0, 4095], "MONOCHROME2", {}, [0, 255]),
        (
            [500, 1000, 1500],
            "MONOCHROME1",
            {"WindowCenter": 1000, "WindowWidth": 1000},
            [255, 127, 0],
        ),
        (
            [375, 500, 625],
            "MONOCHROME2",
            {"RescaleSlope": 2, "RescaleIntercept": 0, "WindowCenter": 1000, "WindowWidth": 1000},
            [64, 128, 191],
        ),
    ],
)
def test_dicom_is_rescaled_then_windowed_then_inverted(
    tmp_path, values, photometric, elements, expected
):
    path = save_dicom(tmp_path / "film", values, photometric, **elements)
    assert grey(path) == pytest.approx(expected, abs=1)


def test_a_16_bit_png_is_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 16384, 32768, 65535]], np.uint16)).save(tmp_path / "a.png")
    assert grey(tmp_path / "a.png") == pytest.approx([0, 64, 128, 255], abs=1)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_colour_modes_give_the_same_grey(tmp_path, mode):
    Image.fromarray(np.array([[0, 90, 255]], np.uint8)).convert(mode).save(tmp_path / "a.png")
    assert grey(tmp_path / "a.png") == [0, 90, 255]


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_film_that_is_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(BadInputError, match="cannot be decoded"):
        read_film(path)


def test_a_film_of_another_body_part_is_refused_by_its_name(tmp_path):
    path = save_dicom(tmp_path / "a.dcm", [0, 9], "MONOCHROME2", BodyPartExamined="KNEE")
    with pytest.raises(BadInputError, match="KNEE"):
        read_film(path)


@pytest.mark.parametrize("name", ["RG1_J2KR.dcm", "RG1_J2KI.dcm"])
def test_a_real_monochrome1_chest_has_its_spine_whiter_than_its_lungs(shared, name):
    film = np.asarray(read_film(shared / "cxr/dicom" / name).resize((10, 10)), dtype=int)
    assert film[4:7, 5].mean() > film[3:5, 2].mean() + 40


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize(
    "syntax",
    ["RLELossless", "JPEGLSLossless", "JPEG2000Lossless", "JPEGLosslessSV1", "JPEGExtended12Bit"],
)
def test_every_compression_gives_the_same_film(tmp_path, syntax, is_signed):
    if is_signed and syntax == "JPEGExtended12Bit":
        pytest.skip("the standard has no signed lossy JPEG")
    ramp = np.add.outer(np.arange(64), np.arange(64)) * 32
    stored = (ramp - 2048).astype(np.int16) if is_signed else ramp.astype(np.uint16)
    film = pydicom.Dataset()
    film.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    film.set_pixel_data(stored, "MONOCHROME1", 12)
    if syntax in ("JPEGLosslessSV1", "JPEGExtended12Bit"):
        options = {"lossless": True, "predictor": 1} if "Lossless" in syntax else {"level": 99}
        encoded = imagecodecs.jpeg8_encode(
            stored.view(np.uint16) & 0xFFF, bitspersample=12, **options
        )
        film.PixelData = pydicom.encaps.encapsulate([encoded])
        film["PixelData"].VR, film.file_meta.TransferSyntaxUID = "OB", getattr(pydicom.uid, syntax)
    else:
        film.compress(getattr(pydicom.uid, syntax))
    film.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert (
        np.abs(np.asarray(read_film(tmp_path / "a.dcm")) - (255 - ramp / ramp.max() * 255)).max()
        < 1
    )


def test_lookup_tables_are_applied_in_the_standards_order(tmp_path):
    def table(values, first):
        lut = pydicom.Dataset()
        lut.add_new("LUTDescriptor", "US", [len(values), first, 16])
        lut.add_new("LUTData", "US", values)
        return [lut]

    luts = {
        "ModalityLUTSequence": table([12, 10, 11], 0),
        "VOILUTSequence": table([0, 13107, 65535], 10),
    }
    assert grey(save_dicom(tmp_path / "a", [0, 1, 2], "MONOCHROME1", **luts)) == [0, 255, 204]


def test_a_sigmoid_window_and_the_first_of_several_are_used(tmp_path):
    window = {"WindowCenter": [1000, 5], "WindowWidth": [400, 5], "VOILUTFunction": "SIGMOID"}
    assert grey(
        save_dicom(tmp_path / "a", [900, 1000, 1100], "MONOCHROME2", **window)
    ) == pytest.approx([69, 128, 186], abs=1)


def test_a_real_film_of_a_leg_is_refused_by_its_body_part(shared):
    with pytest.raises(BadInputError, match="EXTREMITY"):
        read_film(shared / "cxr/dicom/RG3_J2KI.dcm")
