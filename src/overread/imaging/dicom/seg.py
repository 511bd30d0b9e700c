"""Turn a DICOM SEG into voxels. Each frame is placed alone, as any may be missing or flipped."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset

from overread.core import limits
from overread.core.errors import BadInputError
from overread.imaging.dicom.files import frame_count, stored_pixels
from overread.imaging.dicom.frames import Frame, frames_of
from overread.imaging.dicom.slabs import corners_of, slice_spacing, voxels_in_slab
from overread.imaging.volume import Array, Segment, Volume, Wanted


def roi_names(dataset: Dataset) -> dict[int, str]:
    return {
        int(segment.SegmentNumber): str(segment.get("SegmentLabel") or segment.SegmentNumber)
        for segment in dataset.get("SegmentSequence") or []
        # A label map describes its background as segment 0.
        if int(segment.SegmentNumber)
    }


def segments(
    path: Path, dataset: Dataset, wanted: Wanted, target: Volume, drawn_on: Sequence[Volume]
) -> Iterator[Segment]:
    frames, stored = frames_of(path, dataset), _frames_of_pixels(path, dataset)
    kind = frames[0].word("SegmentationType")
    # Some tools call a mask of 0 and 1 fractional, with a maximum of 255.
    is_graded = kind == "FRACTIONAL" and stored.max() > 1
    threshold = frames[0].positive("MaximumFractionalValue") / 2 if is_graded else 1
    thickness = _thickness(frames, drawn_on)
    for number, name in roi_names(dataset).items():
        if not wanted(name):
            continue
        voxels, drawn, covered = [np.empty((0, 3), dtype=int)], 0, 0
        is_faint = False
        for frame, pixels in zip(frames, stored, strict=True):
            if kind != "LABELMAP" and int(frame.need("ReferencedSegmentNumber")) != number:
                continue
            inside = (pixels == number if kind == "LABELMAP" else pixels >= threshold).T
            is_faint = is_faint or (is_graded and pixels.any())
            if len(places := np.argwhere(inside)):
                drawn += len(places)
                covered += int(target.covers(frame.position + places @ frame.steps).sum())
                voxels.append(_place(frame, inside, places, target, thickness))
        if is_faint and not drawn:
            raise BadInputError(
                path, f"no pixel of '{name}' reaches half its maximum value; threshold it first"
            )
        yield (
            Segment(name, number, np.concatenate(voxels), covered / drawn)
            if drawn
            else Segment.empty(name, number)
        )


def _frames_of_pixels(path: Path, dataset: Dataset) -> Array:
    """Decode the frames, allowing for tools that start each one-bit frame on a new byte."""
    count, size = frame_count(dataset), dataset.Rows * dataset.Columns
    if (
        dataset.BitsAllocated != 1
        or not size % 8
        or dataset.file_meta.TransferSyntaxUID.is_compressed
    ):
        return stored_pixels(path, dataset)
    limits.check_count(path, count * size)
    bits = np.unpackbits(np.frombuffer(dataset.PixelData, np.uint8), bitorder="little")
    # A value has an even number of bytes.
    if len(bits) < count * size + 16 and not bits[count * size :].any():
        return stored_pixels(path, dataset)
    for step in (size + -size % 8, size + -size % 16):
        if 0 <= len(bits) - count * step < 16:
            frames = bits[: count * step].reshape(count, step)[:, :size]
            return frames.reshape(count, dataset.Rows, dataset.Columns)
    raise BadInputError(path, "its pixel data is not the length of its frames; export it again")


def _thickness(frames: list[Frame], drawn_on: Sequence[Volume]) -> float:
    first = frames[0]
    positions = np.array([frame.position for frame in frames])
    # Of the grids that fit, the one with the frames' own pixels is the one that they were made on.
    pixel = np.linalg.norm(first.steps, axis=1)
    alike = [
        grid
        for grid in drawn_on
        if np.isclose(grid.spacing_mm[:, None], pixel, rtol=1e-3).any(axis=0).all()
    ]
    if spacing := slice_spacing(first.normal, positions, alike):
        return spacing
    stated = first.positive(
        "SpacingBetweenSlices" if first.get("SpacingBetweenSlices") else "SliceThickness"
    )
    gaps = np.diff(np.unique((positions @ first.normal).round(2)))
    return float(min(stated, *gaps)) if len(gaps) else stated


def _place(frame: Frame, inside: Array, places: Array, target: Volume, thickness: float) -> Array:
    outline = (
        frame.position
        + corners_of(places.min(axis=0) - 0.5, places.max(axis=0) + 0.5) @ frame.steps
    )
    indices, centres = voxels_in_slab(target, outline, frame.normal, thickness)
    pixels = np.floor((centres - frame.position) @ np.linalg.pinv(frame.steps) + 0.501).astype(int)
    on_frame = ((pixels >= 0) & (pixels < inside.shape)).all(axis=1)
    return np.asarray(indices[on_frame][inside[tuple(pixels[on_frame].T)]])
