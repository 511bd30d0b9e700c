"""Measuring the regions of an organ mask."""

from dataclasses import dataclass

import numpy as np

from overread.imaging.segment import Segment
from overread.imaging.volume import Point, Volume, as_point


@dataclass(frozen=True)
class Region:
    name: str
    label: int
    voxels: int
    volume_ml: float
    mean: float
    centroid_lps_mm: Point


def measure_region(segment: Segment, image: Volume) -> Region:
    """Of a segment that has voxels on the image's grid."""
    return Region(
        segment.name,
        segment.label,
        len(segment.indices),
        len(segment.indices) * image.voxel_ml,
        float(image.voxels[tuple(segment.indices.T)].mean(dtype=np.float64)),
        as_point(image.to_patient(segment.indices.mean(axis=0))),
    )
