"""Reading a radiograph as it is meant to be seen: 8-bit grey, bones white."""

import warnings
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image, ImageOps, UnidentifiedImageError
from pydicom import pixels

from overread.errors import BadInputError, one_line
from overread.imaging.volume import Array

SUFFIXES = (".png", ".jpg", ".jpeg", ".dcm")
_RADIOGRAPHS = ("CR", "DX", "RG", "OT")
_CHEST_PARTS = ("CHEST", "THORAX", "LUNG", "RIB", "HEART", "CXR")


def read_film(path: Path, *, chest_only: bool = True) -> Image.Image:
    try:
        with path.open("rb") as file:
            is_dicom = file.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm"
        film = _read_dicom(path, chest_only) if is_dicom else _read_picture(path)
    except BadInputError:
        raise
    except UnidentifiedImageError:
        raise BadInputError(path, "not a PNG, JPEG or DICOM image; copy it again") from None
    except Exception as error:  # each decoder fails in its own way on a damaged file
        raise BadInputError(
            path, f"the image cannot be decoded ({one_line(error)}); copy it again"
        ) from None
    darkest, brightest = film.getextrema()
    if darkest == brightest:
        raise BadInputError(path, "every pixel has the same value; export the film again")
    return film


def _read_picture(path: Path) -> Image.Image:
    with Image.open(path) as opened:
        opened.verify()  # decoding alone skips a PNG's checksums
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, and 12-bit data seldom says that it is.
        values = np.asarray(image, dtype=np.float32)
        return _to_grey(values, values.min(), values.max())
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image.convert("L")


def _read_dicom(path: Path, chest_only: bool) -> Image.Image:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        header = pydicom.dcmread(path)
        _check_is_film(path, header, chest_only)
        stored = header.pixel_array
    if header.get("SamplesPerPixel", 1) == 3:
        return Image.fromarray(stored).convert("L")
    values, low, high = _apply_voi(pixels.apply_modality_lut(stored, header), header)
    film = _to_grey(values, low, high)
    if header.PhotometricInterpretation == "MONOCHROME1":
        film = ImageOps.invert(film)
    spacing = header.get("PixelSpacing") or header.get("ImagerPixelSpacing")
    if spacing and min(spacing) > 0 and spacing[0] != spacing[1]:
        film = film.resize((film.width, round(film.height * spacing[0] / spacing[1])))
    return film


def _check_is_film(path: Path, header: pydicom.Dataset, chest_only: bool) -> None:
    modality = header.get("Modality")
    if (modality and modality not in _RADIOGRAPHS) or int(header.get("NumberOfFrames") or 1) > 1:
        raise BadInputError(
            path, f"is not one radiograph (Modality {modality}); give PET and CT as NIfTI"
        )
    part = str(header.get("BodyPartExamined") or "").upper()
    if chest_only and part and not any(word in part for word in _CHEST_PARTS):
        raise BadInputError(path, f"Body Part Examined is {part}, not the chest; remove the film")


def _apply_voi(values: Array, header: pydicom.Dataset) -> tuple[Array, float, float]:
    """Values of interest, with the levels that are black and white."""
    if header.get("VOILUTSequence"):
        bits = header.VOILUTSequence[0].LUTDescriptor[2]
        return pixels.apply_voi_lut(np.rint(values).astype(np.int32), header), 0, 2**bits - 1
    if header.get("WindowCenter") is not None and header.get("WindowWidth"):
        # The window's output range depends on the header; its two extremes reveal it.
        low, high = pixels.apply_voi_lut(np.array([-np.inf, np.inf]), header)
        return pixels.apply_voi_lut(values, header), low, high
    return values, values.min(), values.max()


def _to_grey(values: Array, low: float, high: float) -> Image.Image:
    scaled = (values.astype(np.float32) - float(low)) * (255 / (float(high) - float(low) or 1))
    return Image.fromarray(np.rint(scaled.clip(0, 255)).astype(np.uint8))
