"""Apply the conditions that edit a statement's picture and leave its words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from overread.benchmarks.steps.selection import MatchedClaim
from overread.core.facts import Study
from overread.core.hashing import draw, joined_digest
from overread.core.tables import Row
from overread.imaging.edits import BLANK, DEGRADATIONS
from overread.imaging.view import View
from overread.imaging.volume import Array
from overread.language.wording.template import Template

# Where a control patch can lie: shifts of the finding's own, and the margin that it keeps.
_SHIFTS, _MARGIN = np.arange(-16, 17) / 20, 0.02


class Edit(NamedTuple):
    condition: str
    style: str | None
    # Whose picture is shown, and how.
    study: Study
    view: View
    # Whether the twins' truths change places.
    is_reversed: bool = False


def edits(
    conditions: Collection[str],
    study: Study,
    asked: MatchedClaim,
    view: View,
    partner_view: View,
    template: Template,
    seed: int,
) -> Iterator[Edit]:
    if "swapped" in conditions:
        yield Edit("swapped", None, asked.partner, partner_view)
    # A volume's voxels are not drawn, and so not edited.
    if view.depth == "volume":
        return
    if "marks_only" in conditions:
        yield Edit("marks_only", None, study, replace(view, edit=BLANK))
    if "occluded" in conditions and asked.claim.region and view.layout == "axial":
        yield from _occluded(study, asked.claim.region, view)
    truth = template.mirrored(asked.value)
    # Neither twin may be true of the mirrored picture, as with "left only" against "both".
    if (
        "mirrored" in conditions
        and truth in (asked.value, asked.false_value)
        and view.plane != "sagittal"
    ):
        mirrored = replace(view, is_mirrored=None if view.is_mirrored else True)
        is_reversed = truth != asked.value
        yield Edit("mirrored", "side" if is_reversed else "other", study, mirrored, is_reversed)
    if "degraded" in conditions:
        kind = min(DEGRADATIONS, key=lambda kind: draw(seed, study.study_id, kind))
        for step in range(1, len(DEGRADATIONS[kind]) + 1):
            yield Edit("degraded", f"{kind}_{step}", study, replace(view, edit=f"{kind}_{step}"))


def _occluded(study: Study, region: Sequence[float], view: View) -> Iterator[Edit]:
    """Yield a patch over the finding and the same patch elsewhere, or neither if it cannot fit."""
    patches = np.reshape(region, (-1, 4))
    marks = [box["corners"] for box in study.parts("box").values()] + [view.film_box or region[:4]]
    if (moved := _elsewhere(patches, np.concatenate([patches, marks]))) is not None:
        for style, corners in (("finding", patches), ("elsewhere", moved)):
            covered = tuple(corners.round(4).ravel().tolist())
            yield Edit("occluded", style, study, replace(view, covered=covered))


def _elsewhere(patches: Array, kept_clear: Array) -> Array | None:
    """Move the patches to a clear place as near the middle as possible, so onto the patient."""
    shifts = np.tile(list(product(_SHIFTS, _SHIFTS)), 2)
    moved = patches + shifts[:, None]
    low, high = moved[:, :, None, :2], moved[:, :, None, 2:]
    is_apart = (low >= kept_clear[:, 2:] + _MARGIN) | (high <= kept_clear[:, :2] - _MARGIN)
    fits = is_apart.any(axis=-1).all(axis=(1, 2)) & ((moved >= 0) & (moved <= 1)).all(axis=(1, 2))
    distances = np.abs((moved[..., :2] + moved[..., 2:]) / 2 - 0.5).sum(axis=(1, 2)).round(6)
    return moved[np.where(fits, distances, np.inf).argmin()] if fits.any() else None


def edited_rows(twins: Sequence[Row], edit: Edit, view_id: str) -> Iterator[Row]:
    """Yield a pair's rows under an edit. Only a mirror changes their labels."""
    ids = [
        joined_digest(row["item_id"], edit.condition, edit.style or "", view_id) for row in twins
    ]
    for row, other, item_id in zip(twins, twins[::-1], ids, strict=True):
        labels = other if edit.is_reversed else row
        yield {
            **row,
            "item_id": item_id,
            "pair_id": joined_digest(*ids),
            "view_id": view_id,
            "condition": edit.condition,
            "style": edit.style,
            "is_true": labels["is_true"],
            "error_type": labels["error_type"],
        }
