"""Define a square, flat cut through a scan, oriented by the radiological convention."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from overread.imaging.petct import PetCt
from overread.imaging.view import Plane
from overread.imaging.volume import Array

# The grid axis that runs rightwards, the one that runs downwards, and that one's sign.
AXES: dict[Plane, tuple[int, int, int]] = {
    "axial": (0, 1, 1),
    "coronal": (0, 2, -1),
    "sagittal": (1, 2, -1),
}
# The letters at the left, right, top and bottom edges.
EDGE_LETTERS: dict[Plane, str] = {"axial": "RLAP", "coronal": "RLSI", "sagittal": "APSI"}


@dataclass(frozen=True)
class CrossSection:
    centre: Array
    rightwards: Array
    downwards: Array
    field_mm: float

    def points(self, pixels: int) -> Array:
        """Return the position of each pixel's centre, by row and column."""
        offsets = ((np.arange(pixels) + 0.5) / pixels - 0.5) * self.field_mm
        return np.asarray(
            self.centre
            + offsets[None, :, None] * self.rightwards
            + offsets[:, None, None] * self.downwards
        )

    def locate(self, point: ArrayLike) -> tuple[float, float]:
        """Return a point's position as shares of the width and the height."""
        offset = (np.asarray(point) - self.centre) / self.field_mm
        return float(offset @ self.rightwards + 0.5), float(offset @ self.downwards + 0.5)


def close_up(scan: PetCt, plane: Plane, centre: ArrayLike, field_mm: float) -> CrossSection:
    across, down, sign = AXES[plane]
    directions = scan.pet.directions
    return CrossSection(np.asarray(centre), directions[across], sign * directions[down], field_mm)


def frame(
    scan: PetCt,
    plane: Plane,
    through: ArrayLike,
    *,
    box_mm: float = 0,
    length_mm: float | None = None,
) -> CrossSection:
    """Return the plane of the PET's grid through a point, framing the body and any box there."""
    across, down, _ = AXES[plane]
    spacing = scan.pet.spacing_mm
    index = scan.pet.to_index(through)
    reach = 0.55 * box_mm / spacing
    low = np.minimum(scan.body_box[0] - 0.5, index - reach)
    high = np.maximum(scan.body_box[1] + 0.5, index + reach)
    if length_mm and high[2] - low[2] > (length := length_mm / spacing[2]):
        low[2] = np.clip(index[2] - length / 2, low[2], high[2] - length)
        high[2] = low[2] + length
    index[[across, down]] = ((low + high) / 2)[[across, down]]
    field_mm = float(((high - low) * spacing)[[across, down]].max())
    return close_up(scan, plane, scan.pet.to_patient(index), field_mm)
