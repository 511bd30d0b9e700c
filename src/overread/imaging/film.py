"""Read a radiograph as it is meant to be seen: upright, in 8-bit grey, with bones white."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image, ImageOps, UnidentifiedImageError
from pydicom import pixels

from overread.core import limits
from overread.core.archives import is_zip, members, open_file
from overread.core.errors import BadInputError, one_line
from overread.imaging.dicom.files import frame_count, is_dicom, read_dicom, stored_pixels
from overread.imaging.volume import Array

SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".dcm",
    ".dicom",
    ".tif",
    ".tiff",
    ".bmp",
    ".jp2",
    ".dcm.gz",
    ".dicom.gz",
)
_RADIOGRAPHS = ("CR", "DX", "RG", "OT")
_CHEST_PARTS = ("CHEST", "THORAX", "LUNG", "RIB", "HEART", "CXR")

# A film's `info` has under this key where its stored rows and columns ran, if it was turned.
_STORED_ORIENTATION = "patient_orientation"


def read_film(
    path: Path, *, chest_only: bool = True, keeps_colour: bool = False, as_stored: bool = False
) -> Image.Image:
    """Read a film from any supported format.

    `as_stored` leaves it unturned, for questions that were written about the stored picture.
    """
    try:
        path = _only_member(path) if is_zip(path) else path
        film = (
            _read_dicom(path, chest_only, as_stored)
            if is_dicom(path)
            else _read_picture(path, keeps_colour)
        )
    except BadInputError:
        raise
    except UnidentifiedImageError:
        raise BadInputError(path, "not a PNG, JPEG or DICOM image; copy it again") from None
    except Exception as error:  # each decoder fails in its own way on a damaged file
        raise BadInputError(
            path, f"the image cannot be decoded ({one_line(error)}); copy it again"
        ) from None
    darkest, brightest = film.resize((256, 256), Image.Resampling.NEAREST).convert("L").getextrema()
    if darkest == brightest:
        raise BadInputError(path, "every pixel has the same value; export the film again")
    return film


def _only_member(path: Path) -> Path:
    images = [member for member in members(path) if member.name.upper() != "DICOMDIR"]
    images = [
        member for member in images if member.name.lower().endswith(SUFFIXES) or is_dicom(member)
    ]
    if len(images) != 1:
        raise BadInputError(path, f"holds {len(images)} images; name one of them, or unpack it")
    return images[0]


def _read_picture(path: Path, keeps_colour: bool) -> Image.Image:
    with open_file(path) as file, Image.open(file) as opened:
        limits.check_count(path, opened.width * opened.height, limits.MAX_FILM_PIXELS)
        opened.verify()  # decoding alone skips a PNG's checksums
    # Given a name, Pillow maps a raw TIFF into memory, and garbles one that it has to turn.
    with open_file(path) as file, Image.open(file) as opened:
        image: Image.Image = opened
        image.load()
        # Asking a PNG for its EXIF is slow, and few films have any.
        if "exif" in image.info:
            ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, and 12-bit data seldom says that it is.
        values = np.asarray(image, dtype=np.float32)
        return _to_grey(values, values.min(), values.max())
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "L" else image.convert("RGB" if keeps_colour else "L")


def _read_dicom(path: Path, chest_only: bool, as_stored: bool) -> Image.Image:
    header = read_dicom(path, limit=limits.MAX_FILM_PIXELS)
    _check_is_film(path, header, chest_only)
    stored = stored_pixels(path, header, limits.MAX_FILM_PIXELS)[0]
    if header.PhotometricInterpretation == "PALETTE COLOR":
        stored = pixels.apply_color_lut(stored, header)
    if stored.ndim == 3:
        luminance = stored[..., :3] @ np.array([0.299, 0.587, 0.114])
        film = _to_grey(luminance, 0, 255 if stored.dtype == np.uint8 else luminance.max())
    else:
        film = _displayed(path, stored, header)
    spacing = header.get("PixelSpacing") or header.get("ImagerPixelSpacing")
    if spacing and min(spacing) > 0 and spacing[0] != spacing[1]:
        height = round(film.height * spacing[0] / spacing[1])
        limits.check_count(path, film.width * height, limits.MAX_FILM_PIXELS)
        film = film.resize((film.width, height))
    is_turned = not as_stored and _may_be_chest(header)
    return upright(film, header.get("PatientOrientation") or ()) if is_turned else film


def _displayed(path: Path, stored: Array, header: pydicom.Dataset) -> Image.Image:
    # A film has far more pixels than levels, so the standard's steps are applied to the levels.
    darkest = int(stored.min())
    limits.check_count(path, int(stored.max()) - darkest, limits.MAX_FILM_PIXELS)
    levels = np.arange(darkest, int(stored.max()) + 1, dtype=stored.dtype)
    places = np.subtract(stored, darkest, dtype=np.int32)
    if "RescaleSlope" in header or "RescaleIntercept" in header:
        # Either may be there and empty.
        header.RescaleSlope = header.get("RescaleSlope") or 1
        header.RescaleIntercept = header.get("RescaleIntercept") or 0
    is_padding = _padding(levels, header)
    is_used = ~is_padding
    if is_padding.any():
        is_used &= np.bincount(places.ravel()) > 0
    if not is_used.any():
        raise BadInputError(path, "every pixel is padding; export the film again")
    if header.get("ModalityLUTSequence"):
        _widen(header.ModalityLUTSequence[0])
    values = pixels.apply_modality_lut(levels.astype(np.int64), header)
    values, low, high = _apply_voi(values, header, is_used)
    greys = np.asarray(_to_grey(values[None], low, high))[0]
    # MONOCHROME1 and INVERSE state one inversion, and a film may give either or both.
    shape = header.get("PresentationLUTShape")
    if header.PhotometricInterpretation == "MONOCHROME1" or shape == "INVERSE":
        greys = 255 - greys
    return Image.fromarray(np.where(is_padding, 0, greys).astype(np.uint8).take(places))


def _padding(levels: Array, header: pydicom.Dataset) -> Array:
    if not isinstance(value := header.get("PixelPaddingValue"), int):
        return np.zeros(len(levels), bool)
    limit = header.get("PixelPaddingRangeLimit")
    # A writer may give a signed film's padding as unsigned, or the reverse.
    ends = np.array([value, limit if isinstance(limit, int) else value]).astype(levels.dtype)
    return np.asarray((levels >= ends.min()) & (levels <= ends.max()))


def _may_be_chest(header: pydicom.Dataset) -> bool:
    part = str(header.get("BodyPartExamined") or "").upper()
    return not part or any(word in part for word in _CHEST_PARTS)


def _check_is_film(path: Path, header: pydicom.Dataset, chest_only: bool) -> None:
    modality = header.get("Modality")
    if (modality and modality not in _RADIOGRAPHS) or frame_count(header) > 1:
        raise BadInputError(
            path, f"is not one radiograph (Modality {modality}); remove it from this source"
        )
    if chest_only and not _may_be_chest(header):
        part = str(header.BodyPartExamined).upper()
        raise BadInputError(path, f"Body Part Examined is {part}, not the chest; remove the film")


def _apply_voi(
    values: Array, header: pydicom.Dataset, is_used: Array
) -> tuple[Array, float, float]:
    """Apply the VOI table or window. Return the values, and the levels of black and white."""
    if header.get("VOILUTSequence"):
        count, first, bits = header.VOILUTSequence[0].LUTDescriptor
        _widen(header.VOILUTSequence[0])
        entries = pixels.apply_voi_lut(first + np.arange(count or 2**16), header)
        # Some makers give the size of an entry's word or of the pixels, and not of its value.
        if (used := int(entries.max()).bit_length()) not in (bits - 1, bits):
            bits = used
        return pixels.apply_voi_lut(np.rint(values).astype(np.int32), header), 0, 2**bits - 1
    if header.get("WindowCenter") is not None and header.get("WindowWidth"):
        header.VOILUTFunction = header.get("VOILUTFunction") or "LINEAR"
        # The window's output range depends on the header; its two extremes reveal it.
        low, high = pixels.apply_voi_lut(np.array([-np.inf, np.inf]), header)
        return pixels.apply_voi_lut(values, header), low, high
    return values, values[is_used].min(), values[is_used].max()


def _widen(table: pydicom.Dataset) -> None:
    """Declare a table as 16-bit, or pydicom would wrap values that exceed its stated bits."""
    table.LUTDescriptor = [*table.LUTDescriptor[:2], 16]


def _to_grey(values: Array, low: float, high: float) -> Image.Image:
    scaled = (values.astype(np.float32) - float(low)) * (255 / (float(high) - float(low) or 1))
    return Image.fromarray(np.rint(scaled.clip(0, 255)).astype(np.uint8))


def upright(film: Image.Image, patient_orientation: Sequence[str]) -> Image.Image:
    """Turn a frontal film so that the head is up and the patient's left is on the right.

    A lateral film, or one that does not state its orientation, stays as it is.
    """
    stored = "".join(direction[:1] for direction in patient_orientation).upper()
    if sorted(stored.replace("R", "L").replace("H", "F")) != ["F", "L"] or stored == "LF":
        return film
    film.info[_STORED_ORIENTATION] = stored
    return turned_like(film, film)


def turned_like(picture: Image.Image, film: Image.Image) -> Image.Image:
    """Turn a picture, such as a mask drawn on the stored pixels, as the film was turned."""
    stored = film.info.get(_STORED_ORIENTATION, "LF")
    for is_due, turn in (
        (stored[0] in "HF", Image.Transpose.TRANSPOSE),
        ("R" in stored, Image.Transpose.FLIP_LEFT_RIGHT),
        ("H" in stored, Image.Transpose.FLIP_TOP_BOTTOM),
    ):
        picture = picture.transpose(turn) if is_due else picture
    return picture


def turned_box(corners: Sequence[float], film: Image.Image) -> tuple[float, ...]:
    """Turn a box as the film was turned. Its corners are shares of the film."""
    stored, (left, top, right, bottom) = film.info.get(_STORED_ORIENTATION, "LF"), corners
    if stored[0] in "HF":
        left, top, right, bottom = top, left, bottom, right
    if "R" in stored:
        left, right = round(1 - right, 4), round(1 - left, 4)
    if "H" in stored:
        top, bottom = round(1 - bottom, 4), round(1 - top, 4)
    return left, top, right, bottom


def stored_size(film: Image.Image) -> tuple[int, int]:
    return (
        (film.height, film.width)
        if film.info.get(_STORED_ORIENTATION, "L")[0] in "HF"
        else film.size
    )
