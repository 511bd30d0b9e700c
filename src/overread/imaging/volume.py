"""An array that travels with its place in the patient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from nibabel import orientations
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

Array = NDArray[Any]
Point = tuple[float, ...]


@dataclass(frozen=True)
class Volume:
    """Voxels whose three axes run as near as they can to the patient's left, back and head."""

    voxels: Array
    affine: Array

    @classmethod
    def oriented(cls, voxels: Array, affine: Array) -> "Volume":
        """From voxels in any axis order and their index-to-LPS affine. Nothing is interpolated."""
        turn = orientations.io_orientation(affine)
        return cls(
            orientations.apply_orientation(voxels, turn),
            affine @ orientations.inv_ornt_aff(turn, voxels.shape),
        )

    @property
    def spacing_mm(self) -> Array:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def directions(self) -> Array:
        """One unit vector a row, for each axis."""
        return np.asarray((self.affine[:3, :3] / self.spacing_mm).T)

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def tilt_degrees(self) -> float:
        """How far the most oblique axis is from the patient's own."""
        return float(np.degrees(np.arccos(np.diag(self.directions).min().clip(-1, 1))))

    def to_patient(self, indices: ArrayLike) -> Array:
        return np.asarray(np.asarray(indices) @ self.affine[:3, :3].T + self.affine[:3, 3])

    def to_index(self, points: ArrayLike) -> Array:
        inverse = np.linalg.inv(self.affine)
        return np.asarray(np.asarray(points) @ inverse[:3, :3].T + inverse[:3, 3])

    def covers(self, points: ArrayLike) -> Array:
        indices = self.to_index(points)
        return np.asarray(
            ((indices >= -0.5) & (indices < np.array(self.voxels.shape) - 0.5)).all(-1)
        )

    def sample(self, points: Array, *, smooth: bool = True) -> Array:
        """Values at points of shape (..., 3); NaN outside the volume."""
        values = ndimage.map_coordinates(
            self.voxels,
            np.moveaxis(self.to_index(points), -1, 0),
            order=int(smooth),
            mode="nearest",
            output=np.float32,
        )
        return np.where(self.covers(points), values, np.nan)

    def on_grid_of(self, other: "Volume") -> "Volume":
        """Nearest-neighbour resampling, for masks."""
        same_shape = self.voxels.shape == other.voxels.shape
        if same_shape and np.allclose(self.affine, other.affine, rtol=0, atol=1e-3):
            return Volume(self.voxels, other.affine)
        voxels = ndimage.affine_transform(
            self.voxels,
            np.linalg.inv(self.affine) @ other.affine,
            output_shape=other.voxels.shape,
            order=0,
            mode="grid-constant",
        )
        return Volume(voxels, other.affine)


def as_point(values: ArrayLike) -> Point:
    """Rounded, so that ids do not hang on the last bits of a float."""
    return tuple(round(float(value), 3) + 0.0 for value in np.asarray(values))
