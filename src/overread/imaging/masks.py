"""Read any kind of mask onto an image's grid, by nearest neighbour."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from scipy import ndimage

from overread.core.errors import BadInputError
from overread.imaging.dicom import rtstruct, seg
from overread.imaging.dicom.files import read_dicom, reading
from overread.imaging.dicom.slabs import corners_of
from overread.imaging.volume import Array, Segment, Volume, Wanted, occupied
from overread.imaging.volume_files import is_volume, read_label_map, stem

DICOM_MASKS = {"RTSTRUCT": rtstruct, "SEG": seg}
_LESION_WORDS = re.compile(r"gtv|mtv|tumou?r|lesion|metasta|neoplasm|\bmass\b")
_OTHER_WORDS = re.compile(
    r"body|external|skin|couch|table|ctv|ptv|itv|ring|margin|reference|background|blood|aorta|liver"
    r"|lung|brain|heart|spleen|kidney|bladder|cord|bone|parotid"
)


def everything(name: str) -> bool:
    return True


def is_named_like_lesion(name: str) -> bool:
    word = _LESION_WORDS.search(name.lower())
    # "Lung-GTV" is the lung less the tumour, and "PTV tumour" has a margin round it.
    return bool(
        word and not re.search(r"(-|minus|sub)[\s_]*$|[cpi]tv", name.lower()[: word.start()])
    )


def lesion_names(names: Sequence[str], patterns: Sequence[str] | None) -> list[str]:
    """Return the names that match the patterns or, without patterns, that sound like lesions.

    A lone region counts unless it is named like an organ or a planning volume.
    """
    if patterns is not None:
        return [
            name
            for name in names
            if any(
                fnmatchcase(name.lower(), pattern.lower()) or name.lower() == pattern.lower()
                for pattern in patterns
            )
        ]
    named = list(filter(is_named_like_lesion, names))
    if not named and len(names) == 1 and not _OTHER_WORDS.search(names[0].lower()):
        return list(names)
    return named


def read_segments(
    path: Path, target: Volume, wanted: Wanted = everything, drawn_on: Sequence[Volume] = ()
) -> Iterator[Segment]:
    """Read the regions of a label map, an RTSTRUCT or a SEG. An unnamed label takes its number.

    `drawn_on` lists the images that a DICOM mask may have been drawn on, the likeliest first.
    """
    if is_volume(path):
        yield from _label_map(path, target, wanted)
    else:
        dataset = read_dicom(path)
        if dataset.get("Modality") not in DICOM_MASKS:
            raise BadInputError(
                path, "is not a mask; give NIfTI, NRRD, MetaImage, RTSTRUCT or DICOM SEG"
            )
        with reading(path):
            yield from DICOM_MASKS[dataset.Modality].segments(
                path, dataset, wanted, target, [*drawn_on, target]
            )


def read_organs(paths: Sequence[Path], target: Volume) -> Iterator[Segment]:
    """Read TotalSegmentator's output: one map of named labels, or a file for each structure."""
    for path in paths:
        for segment in read_segments(path, target):
            is_named_by_file = segment.name == "1" and len(paths) > 1
            yield replace(segment, name=stem(path)) if is_named_by_file else segment


def _label_map(path: Path, target: Volume, wanted: Wanted) -> Iterator[Segment]:
    mask, names = read_label_map(path)
    if (box := occupied(mask.voxels)) is None:
        return
    mask = mask.crop(box)
    labels = np.rint(mask.voxels) if mask.voxels.dtype.kind == "f" else mask.voxels
    is_whole = labels is mask.voxels or (np.abs(mask.voxels - labels) < 1e-3).all()
    if not is_whole or not 0 <= float(labels.min()) <= float(labels.max()) < 2**16:
        raise BadInputError(path, "is not a mask of whole numbers from 0 up; threshold it first")
    labels = labels.astype(np.int32)
    boxes = {label: box for label, box in enumerate(ndimage.find_objects(labels), start=1) if box}
    for label, box in boxes.items():
        name = names.get(label, str(label))
        if wanted(name):
            region = Volume(labels, mask.affine).crop(box)
            inside = Volume(region.voxels == label, region.affine)
            covered = float(target.covers(inside.to_patient(_sample_of(inside.voxels))).mean())
            yield Segment(name, label, _onto(inside, target), covered)


def _sample_of(inside: Array) -> Array:
    places = np.flatnonzero(inside)
    return np.column_stack(np.unravel_index(places[:: 1 + len(places) // 10_000], inside.shape))


def _onto(inside: Volume, target: Volume) -> Array:
    corners = corners_of(np.full(3, -0.5), np.array(inside.voxels.shape) - 0.5)
    low, high = target.bounds(inside.to_patient(corners))
    if (high <= low).any():
        return np.empty((0, 3), dtype=int)
    to_mask = np.linalg.inv(inside.affine) @ target.crop(tuple(map(slice, low, high))).affine
    # Nudged, so that rounding in an affine never decides a centre that lies on a voxel's edge.
    to_mask[:3, 3] += 1e-3
    voxels = ndimage.affine_transform(
        inside.voxels.view(np.uint8),
        to_mask,
        output_shape=tuple(high - low),
        order=0,
        mode="grid-constant",
    )
    return np.asarray(np.argwhere(voxels) + low)
