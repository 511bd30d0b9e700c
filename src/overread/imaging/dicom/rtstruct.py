"""Turn RTSTRUCT contours into voxels. They are placed by position, as references go stale."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset

from overread.core.errors import BadInputError
from overread.imaging.dicom.slabs import slice_spacing, voxels_in_slab
from overread.imaging.volume import Array, Segment, Volume, Wanted

_SAME_PLANE_MM = 0.1


def roi_names(dataset: Dataset) -> dict[int, str]:
    rois = dataset.get("StructureSetROISequence") or []
    return {int(roi.ROINumber): str(roi.get("ROIName") or roi.ROINumber) for roi in rois}


def segments(
    path: Path, dataset: Dataset, wanted: Wanted, target: Volume, drawn_on: Sequence[Volume]
) -> Iterator[Segment]:
    names = roi_names(dataset)
    for roi in dataset.get("ROIContourSequence") or []:
        number = int(roi.ReferencedROINumber)
        if not wanted(names[number]):
            continue
        drawn = roi.get("ContourSequence") or []
        contours = [
            np.array(contour.ContourData, dtype=float).reshape(-1, 3)
            for contour in drawn
            if contour.get("ContourGeometricType", "CLOSED").startswith("CLOSED")
        ]
        if drawn and not contours:
            raise BadInputError(
                path, f"ROI '{names[number]}' has no closed contour; draw it as a volume"
            )
        if not contours:
            yield Segment.empty(names[number], number)
            continue
        covered = float(target.covers(np.concatenate(contours), margin=1).mean())
        is_xor = any("XOR" in contour.get("ContourGeometricType", "") for contour in drawn)
        filled = _fill(path, contours, target, drawn_on, _inside if is_xor else _inside_outlines)
        yield Segment(names[number], number, filled, covered)


def _fill(
    path: Path,
    contours: list[Array],
    target: Volume,
    drawn_on: Sequence[Volume],
    rule: Callable[[Array, list[Array]], Array],
) -> Array:
    areas = [
        np.cross(contour - contour[0], np.roll(contour, -1, axis=0) - contour[0]).sum(axis=0)
        for contour in contours
    ]
    normal = max(areas, key=lambda area: float(area @ area))
    if not normal.any():
        return np.empty((0, 3), dtype=int)
    normal = normal / np.linalg.norm(normal)
    planes: dict[float, list[Array]] = defaultdict(list)
    for contour in contours:
        height = float(contour.mean(axis=0) @ normal)
        planes[
            next((known for known in planes if abs(known - height) < _SAME_PLANE_MM), height)
        ].append(contour)
    thickness = slice_spacing(normal, np.concatenate(contours), drawn_on)
    if thickness is None:
        if len(planes) < 2:
            raise BadInputError(
                path,
                "a lone contour lies on no slice of the images; add the series that it"
                " was drawn on",
            )
        thickness = float(np.diff(sorted(planes)).min())
    across = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    basis = np.column_stack([across, np.cross(normal, across)])
    voxels = []
    for rings in planes.values():
        indices, centres = voxels_in_slab(target, np.concatenate(rings), normal, thickness)
        voxels.append(indices[rule(centres @ basis, [ring @ basis for ring in rings])])
    return np.concatenate(voxels)


def _inside_outlines(points: Array, rings: list[Array]) -> Array:
    """Test points against rings. A ring within another is a hole, and crossing rings are united."""
    inside = np.zeros(len(points), dtype=bool)
    larger: list[tuple[Array, bool]] = []
    for ring in sorted(rings, key=_area, reverse=True):
        # Drawn in a little, since a hole may touch its outline.
        probe = ring + (ring.mean(axis=0) - ring) * 1e-3
        around = (
            is_solid
            for other, is_solid in reversed(larger)
            if _area(other) > _area(ring) * 1.001 and _inside(probe, [other]).all()
        )
        larger.append((ring, not next(around, False)))
        inside[_inside(points, [ring])] = larger[-1][1]
    return inside


def _area(ring: Array) -> float:
    x, y = ring.T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def _inside(points: Array, rings: list[Array]) -> Array:
    """Test which points are inside the rings, by the even-odd rule."""
    order = np.argsort(points[:, 1])
    x, y = points[order].T
    inside = np.zeros(len(points), dtype=bool)
    for ring in rings:
        after = np.roll(ring, -1, axis=0)
        # An edge can be crossed only from the points that are level with it.
        firsts = np.searchsorted(y, np.minimum(ring, after)[:, 1])
        lasts = np.searchsorted(y, np.maximum(ring, after)[:, 1])
        for edge in np.flatnonzero(lasts > firsts):
            (x0, y0), (x1, y1), level = ring[edge], after[edge], slice(firsts[edge], lasts[edge])
            inside[level] ^= x[level] < x0 + (y[level] - y0) * (x1 - x0) / (y1 - y0)
    return inside[np.argsort(order)]
