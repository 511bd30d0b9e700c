"""Read, encode, dilate and draw two-dimensional masks."""

import io
from pathlib import Path

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image, ImageOps

from overread.core import limits
from overread.core.errors import BadInputError, one_line
from overread.core.hashing import bytes_digest
from overread.core.questions import Region
from overread.imaging.view import SIZE

Mask = NDArray[np.bool_]
# Neither a mark's green nor a colour of the SUV scale.
_OUTLINE, _OUTLINE_WIDTH = (255, 0, 255), 2


def mask_id(mask: Mask) -> str:
    return bytes_digest(str(mask.shape).encode() + np.packbits(mask).tobytes())


def to_png(mask: Mask) -> bytes:
    Image.fromarray(mask).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def from_png(png: bytes) -> Mask:
    return np.array(Image.open(io.BytesIO(png)), bool)


def open_mask(path: Path) -> Image.Image:
    try:
        with Image.open(path) as file:
            limits.check_count(path, file.width * file.height, limits.MAX_FILM_PIXELS)
            return ImageOps.exif_transpose(file)
    except (OSError, Image.DecompressionBombError) as error:
        raise BadInputError(path, f"is no picture ({one_line(error)}); save it as PNG") from None


def read_binary_mask(path: Path) -> Mask:
    picture = open_mask(path)
    if picture.has_transparency_data or len(picture.getbands()) > 1 or picture.mode == "P":
        colours = np.asarray(picture.convert("RGBA"), np.uint16)
        levels = colours[..., :3].max(-1) * colours[..., 3]
    else:
        levels = np.asarray(picture, float)
    # Half the brightest, so that 0 and 1, 0 and 255, and a JPEG's blur all read alike.
    return np.asarray(levels > levels.max() / 2)


def read_mask(path: Path, side: int = SIZE) -> Mask:
    """Read a mask of a whole film, at any size, and fit it to the view as the film is fitted."""
    mask = Image.fromarray(read_binary_mask(path))
    fitted = ImageOps.contain(mask, (side, side), Image.Resampling.NEAREST)
    square = Image.new("1", (side, side))
    square.paste(fitted, ((side - fitted.width) // 2, (side - fitted.height) // 2))
    return np.array(square, bool)


def dilated(mask: Mask, share: float) -> Mask:
    """Grow a mask evenly until it covers at least this share of the picture."""
    if mask.mean() >= share:
        return mask
    distances = scipy.ndimage.distance_transform_edt(~mask)
    return np.asarray(distances <= np.quantile(distances, share, method="higher"))


def outlined(picture: Image.Image, mask: Mask) -> Image.Image:
    pixels = np.array(picture.convert("RGB"))
    pixels[mask & ~scipy.ndimage.binary_erosion(mask, iterations=_OUTLINE_WIDTH)] = _OUTLINE
    return Image.fromarray(pixels)


def region_of(mask: Mask) -> Region:
    return Region(mask_id(mask), float(mask.mean()), to_png(mask))
