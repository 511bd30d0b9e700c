"""Declare how each family of models writes a place. A convention is never guessed."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from overread.benchmarks.context import ModelDescription
from overread.benchmarks.grounding.geometry import Corners, centre

REGIONS = "regions"
# Qwen2.5-VL's picture is resized to whole patches, within these numbers of pixels.
_PATCH, _MIN_PIXELS, _MAX_PIXELS = 28, 56 * 56, 12_845_056


@dataclass(frozen=True)
class Convention:
    # The number that stands for the picture's far edge.
    scale: float | Literal["pixels", "resized_pixels"]
    is_y_first: bool = False
    # The form of one number, if that is a token, which then stands for the middle of its bin.
    token: str = ""
    # Whether it repeats the finding's name in any case, so that a reply with no box means none.
    echoes: bool = False
    # Its own prompt, if the model knows no other.
    prompt: str = ""
    gives_point: bool = False

    def sized(self, side: int, model: ModelDescription) -> "Convention":
        """Return this convention with a number for its scale, given the square picture's side."""
        sizes: dict[object, int] = {"pixels": side, "resized_pixels": _resized(side, model)}
        return replace(self, scale=sizes.get(self.scale, self.scale))

    def ordered(self, numbers: Corners) -> list[float]:
        """Reorder coordinates from x first to this convention's order, or back."""
        return [numbers[index ^ self.is_y_first] for index in range(len(numbers))]

    def write(self, box: Corners) -> str:
        scale = float(self.scale)
        numbers = [
            scale * coordinate
            for coordinate in self.ordered(centre(box) if self.gives_point else box)
        ]
        if self.token:
            bins = zip(
                (int(min(coordinate, scale - 1)) for coordinate in numbers), "xyxy", strict=False
            )
            return "".join(self.token.format(number, axis=axis) for number, axis in bins)
        return f"[{', '.join(f'{coordinate:.4g}' for coordinate in numbers)}]"


CONVENTIONS = {
    "pixels": Convention("pixels"),
    "pixels_yx": Convention("pixels", is_y_first=True),
    "resized_pixels": Convention("resized_pixels"),
    "unit": Convention(1),
    "unit_yx": Convention(1, is_y_first=True),
    "percent": Convention(100),
    "thousand": Convention(1000),
    "thousand_yx": Convention(1000, is_y_first=True),
    "paligemma": Convention(1024, is_y_first=True, token="<loc{:04}>", prompt="detect {name}"),
    "florence": Convention(1000, token="<loc_{}>"),
    # These two know only the words that they were trained on.
    "maira": Convention(
        100,
        token="<{axis}{}>",
        prompt="Repeat the following finding as a grounded phrase with bounding boxes indicating"
        " all locations where it can be seen in the given chest X-ray image. Finding: {name}",
        echoes=True,
    ),
    "chexagent": Convention(100, prompt="Please locate the following phrase: {name}"),
    "molmo": Convention(
        100, prompt="Point to {words}. If there is none, say so.", gives_point=True
    ),
}
# By a checkpoint's `model_type` or an endpoint's model, in lower case without punctuation.
_FAMILIES = {
    # Lingshu is built on Qwen2.5-VL, and Lingshu-I on InternVL.
    "qwen25vl|lingshu(?!i\\d)": "resized_pixels",
    "qwen2vl|qwen3vl|internvl|lingshu|glm4\\d?v": "thousand",
    "maira2": "maira",
    "chexagent": "chexagent",
    "paligemma": "paligemma",
    "gemini|gemma3|medgemma": "thousand_yx",
    "florence2": "florence",
    "molmo(?!2)": "molmo",
    # These two are asked in the words that the table of items has.
    "^(control|recorded)$": "unit",
}


def family_convention(model: ModelDescription) -> str | None:
    family = re.sub(r"[\W_]", "", model.family.lower())
    return next((name for names, name in _FAMILIES.items() if re.search(names, family)), None)


def _resized(side: int, model: ModelDescription) -> int:
    least, most = model.min_pixels or _MIN_PIXELS, model.max_pixels or _MAX_PIXELS
    nearest = _PATCH * round(side / _PATCH)
    if nearest**2 > most:
        return _PATCH * max(1, math.isqrt(most) // _PATCH)
    return _PATCH * math.ceil(math.sqrt(least) / _PATCH) if nearest**2 < least else nearest
