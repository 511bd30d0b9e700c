"""Derive facts from a film's masks."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy import ndimage

from overread.core.errors import BadInputError
from overread.core.facts import STUDY, Fact
from overread.imaging.flat_masks import Mask
from overread.sources.film_masks.names import STRUCTURES

_SHARE = "share of film"
# Shares of the film's longer side. A point this far from the edges gives a close-up no margin.
_MIN_DEPTH, _EDGE = 0.012, 0.2
# Lung masks often run behind the heart, which lies below this share of a lung's height.
_CLEAR_OF_HEART = 0.5
_MIN_FOCUS_AREA = 0.0005
# A finding is bilateral if its lesser side has this share of it.
_MIN_LESSER_SIDE = 0.1


def mask_facts(masks: Mapping[str, Mask], path: str, first_box: int) -> Iterator[Fact]:
    """Yield the facts of a film's masks.

    `path` is the file that an error names, and `first_box` is the number to give the first box.
    """
    middles = {name: float(np.nonzero(mask)[1].mean()) for name, mask in masks.items()}
    has_lungs = middles.keys() >= {"left_lung", "right_lung"}
    if has_lungs and middles["left_lung"] < middles["right_lung"]:
        raise BadInputError(
            path,
            "its left lung's mask is on the picture's left, so the film is mirrored or the names"
            " are the viewer's; name each lung by the patient's side",
        )
    for name in (name for name in STRUCTURES if name in masks):
        if centre := _clear_point(masks, name):
            yield Fact(f"structure:{name}", "centre", centre, "mask", _SHARE)
    if has_lungs and "heart" in masks:
        ratio = _width(masks["heart"]) / _width(masks["left_lung"] | masks["right_lung"])
        yield Fact(STUDY, "cardiothoracic_ratio", round(ratio, 3), "mask", "ratio")
    number = first_box
    for name in sorted(masks.keys() - {*STRUCTURES}):
        yield Fact(f"finding:{name}", "state", "present", "mask")
        if name == "support_devices":
            continue
        if has_lungs and (
            side := _side(masks[name], (middles["left_lung"] + middles["right_lung"]) / 2)
        ):
            yield Fact(f"finding:{name}", "side", side, "mask")
        for corners, centre in _foci(masks[name]):
            yield Fact(f"box:{number}", "finding", name, "mask")
            yield Fact(f"box:{number}", "corners", corners, "mask", _SHARE)
            yield Fact(f"box:{number}", "centre", centre, "mask", _SHARE)
            number += 1


def _width(mask: Mask) -> int:
    return int(np.ptp(np.nonzero(mask)[1])) + 1


def _depths(mask: Mask) -> np.ndarray:
    """Return each pixel's distance from the outside, as a share of the longer side."""
    return np.asarray(ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1] / max(mask.shape))


def _peak(depths: np.ndarray) -> tuple[float, float]:
    row, column = np.unravel_index(depths.argmax(), depths.shape)
    return round(float(column + 0.5) / depths.shape[1], 3), round(
        float(row + 0.5) / depths.shape[0], 3
    )


def _clear_point(masks: Mapping[str, Mask], name: str) -> tuple[float, float] | None:
    """Find a point well inside a structure, where no other structure lies in front of it."""
    visible = masks[name].copy()
    # The airway shows through the mediastinum, and both hide a lung.
    for other in {*STRUCTURES[STRUCTURES.index(name) + 1 :]} & masks.keys():
        visible &= ~masks[other]
    if name.endswith("lung") and "heart" not in masks and visible.any():
        rows = np.nonzero(visible)[0]
        visible[round(rows.min() + _CLEAR_OF_HEART * np.ptp(rows)) :] = False
    depths, edge = _depths(visible), round(_EDGE * max(visible.shape))
    inner = np.zeros_like(depths)
    inner[edge:-edge, edge:-edge] = depths[edge:-edge, edge:-edge]
    best = inner if inner.max() >= max(_MIN_DEPTH, depths.max() / 2) else depths
    return _peak(best) if best.max() >= _MIN_DEPTH else None


def _side(mask: Mask, midline: float) -> str | None:
    on_left = float((np.nonzero(mask)[1] > midline).mean())
    if on_left in (0, 1):
        return "left" if on_left else "right"
    return "bilateral" if min(on_left, 1 - on_left) >= _MIN_LESSER_SIDE else None


def _foci(mask: Mask) -> Iterator[tuple[tuple[float, ...], tuple[float, float]]]:
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    height, width = mask.shape
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
        if (focus := labels == label).mean() >= _MIN_FOCUS_AREA:
            corners = (
                columns.start / width,
                rows.start / height,
                columns.stop / width,
                rows.stop / height,
            )
            yield tuple(round(share, 4) for share in corners), _peak(_depths(focus))
