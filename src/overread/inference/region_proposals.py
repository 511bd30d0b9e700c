"""The regions that CAST may choose among: from SAM, from masks on disk, or from superpixels."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from overread.imaging.flat_masks import Mask

_AREA_SHARES = (0.001, 0.6)
_MAX_COMPONENTS, _MAX_ASPECT, _MAX_OVERLAP = 5, 10, 0.9
_MIN_REGIONS = 3
_POINTS_PER_PASS = 16


class Proposal(NamedTuple):
    mask: Mask
    confidence: float | None
    origin: str


# A segmenter gives a picture's masks, the most confident first.
Segmenter = Callable[[Image.Image], Iterable[Proposal]]


def propose(picture: Image.Image, segmenter: Segmenter, most: int) -> list[Proposal]:
    kept = screened(segmenter(picture), most)
    if len(kept) < min(_MIN_REGIONS, most):
        kept = screened([*kept, *superpixels(picture)], most)
    return kept


def screened(proposals: Iterable[Proposal], most: int) -> list[Proposal]:
    """Keep the first proposals that have a usable shape and are not near-duplicates."""
    kept: list[Proposal] = []
    for proposal in proposals:
        if _is_usable(proposal.mask) and not any(
            _is_alike(proposal.mask, other.mask) for other in kept
        ):
            kept.append(proposal)
            if len(kept) == most:
                break
    return kept


def area_prior(share: float) -> float:
    return math.exp(-((share - 0.25) ** 2) / (2 * 0.15**2))


def superpixels(picture: Image.Image) -> Iterator[Proposal]:
    """Yield SLIC's segments, and the unions made by merging the most alike neighbours in turn."""
    from skimage.segmentation import slic

    pixels = np.asarray(picture.convert("RGB"))
    labels = slic(pixels, n_segments=100, compactness=10, start_label=0)
    count = int(labels.max()) + 1
    sizes = np.bincount(labels.ravel(), minlength=count).tolist()
    sums = [pixels[labels == label].sum(0, dtype=float) for label in range(count)]
    members = [[label] for label in range(count)]
    sides = ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]))
    borders = {
        (min(pair), max(pair))
        for a, b in sides
        for pair in zip(a[a != b].tolist(), b[a != b].tolist(), strict=True)
    }

    def cost(pair: tuple[int, int]) -> float:
        """Compute Ward's cost of a merge, with a floor that makes a flat area grow evenly."""
        a, b = pair
        gap = float(((sums[a] / sizes[a] - sums[b] / sizes[b]) ** 2).sum())
        return float((gap + 1) * sizes[a] * sizes[b] / (sizes[a] + sizes[b]))

    while borders:
        a, b = min(sorted(borders), key=cost)
        for column in (sizes, sums, members):
            column.append(column[a] + column[b])
        others = {segment for pair in borders if {a, b} & set(pair) for segment in pair} - {a, b}
        borders = {pair for pair in borders if not {a, b} & set(pair)}
        borders |= {(other, len(members) - 1) for other in others}
    priors = [area_prior(size / labels.size) for size in sizes]
    for at in sorted(range(len(members)), key=lambda at: -priors[at]):
        yield Proposal(np.isin(labels, members[at]), priors[at], "slic")


def load_sam(location: str, commit: str | None, points_per_side: int) -> Segmenter:
    """Load a model of SAM's family, which is prompted with a grid of points on a square picture."""
    import torch
    from transformers import AutoImageProcessor, AutoModelForMaskGeneration

    from overread.inference.hardware import best_device
    from overread.inference.load_errors import load_error
    from overread.inference.loading import refuse_partial

    try:
        processor = AutoImageProcessor.from_pretrained(location, revision=commit)
        loaded: Any = AutoModelForMaskGeneration.from_pretrained(
            location, revision=commit, dtype=torch.float32, output_loading_info=True
        )
    except Exception as error:  # transformers raises many kinds for a model that it cannot use
        cure = "name a model of SAM's family, or give 'masks'"
        raise load_error(f"the segmenter {location}", error, cure) from error
    refuse_partial(location, *loaded)
    model = loaded[0].to(best_device()).eval()

    @torch.no_grad()
    def segment(picture: Image.Image) -> Iterator[Proposal]:
        pixels = processor(images=picture.convert("RGB"), return_tensors="pt")["pixel_values"]
        embeddings = model.get_image_embeddings(pixels.to(model.device))
        # SAM-HQ gives its earlier layers too.
        names = ("image_embeddings", "intermediate_embeddings")
        seen = dict(
            zip(names, embeddings if isinstance(embeddings, tuple) else [embeddings], strict=False)
        )
        ticks = (torch.arange(points_per_side) + 0.5) / points_per_side * pixels.shape[-1]
        masks, scores = [], []
        for points in torch.cartesian_prod(ticks, ticks).split(_POINTS_PER_PASS):
            output = model(**seen, input_points=points[None, :, None].to(model.device))
            masks += output.pred_masks[0].flatten(0, 1).cpu()
            scores += output.iou_scores.flatten().tolist()
        for at in sorted(range(len(scores)), key=lambda at: -scores[at]):
            size = (picture.height, picture.width)
            logits = torch.nn.functional.interpolate(masks[at][None, None], size, mode="bilinear")
            yield Proposal((logits[0, 0] > 0).numpy(), scores[at], "sam")

    return segment


def _is_usable(mask: Mask) -> bool:
    if not _AREA_SHARES[0] <= mask.mean() <= _AREA_SHARES[1]:
        return False
    sides = [int(np.ptp(np.flatnonzero(mask.any(axis)))) + 1 for axis in (0, 1)]
    components = ndimage.label(mask, np.ones((3, 3)))[1]
    return bool(max(sides) <= _MAX_ASPECT * min(sides) and components <= _MAX_COMPONENTS)


def _is_alike(first: Mask, second: Mask) -> bool:
    return bool(np.count_nonzero(first & second) > _MAX_OVERLAP * np.count_nonzero(first | second))
