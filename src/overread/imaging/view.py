"""What to draw, said apart from drawing it, so that a view has an id before it has pixels."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Plane = Literal["axial", "coronal", "sagittal"]

# Part of every view's id. Raise it when a change alters what a specification draws.
RENDERER_VERSION = 1
# The top of the colour bar. It is fixed per tracer, so that a picture's colours say nothing
# about its own maximum.
_SUV_RANGES = {"psma": 80.0}
_DEFAULT_SUV_RANGE = 40.0


def suv_range(tracer: str | None) -> float:
    return _SUV_RANGES.get(tracer or "", _DEFAULT_SUV_RANGE)


@dataclass(frozen=True)
class View:
    kind: Literal["film", "ct", "pet", "fused", "mip"]
    plane: Plane | None = None
    through_lps_mm: tuple[float, ...] | None = None
    suv_range: float | None = None
    # At most one mark: a square centred on that point, a lesion's outline, or a box on a film as
    # shares of its width and height (left, top, right, bottom).
    box_mm: float | None = None
    outlined_lesion: int | None = None
    film_box: tuple[float, ...] | None = None

    @property
    def mark(self) -> str:
        if self.outlined_lesion:
            return "outline"
        return "box" if self.box_mm or self.film_box else "none"

    def specification(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}
