"""CAST's choice of a region: the one whose occlusion makes the drafted answer least likely."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from overread.core.questions import Region
from overread.inference.decoders.cast import Cast
from overread.inference.decoders.context import DecoderContext, DecoderInput
from overread.inference.decoders.contrast import follow, unchanged
from overread.inference.kv_cache import CachedPrefix
from overread.inference.prefix_tree import PrefixTree, grow_trees
from overread.inference.tree_batch import TreeBatch

_BLUR_SIGMA, _BLUR_RADIUS = 30, 25


def select(
    context: DecoderContext, settings: Cast, requests: Sequence[DecoderInput]
) -> list[tuple[Region, int]]:
    """Choose a region for each question on one picture, and count the passes that this took.

    An occluded picture is encoded once, and all the drafts are scored on it as one tree.
    """
    regions = requests[0].regions
    drafting = [request._replace(max_tokens=settings.draft_tokens) for request in requests]
    drafts = [
        output.tokens for output in follow(context, [context.plain], drafting, lambda: unchanged)
    ]
    steps = [
        (number, request.ending + draft[:at], token)
        for number, (request, draft) in enumerate(zip(requests, drafts, strict=True))
        for at, token in enumerate(draft)
    ]
    trees = list(grow_trees([tokens for _, tokens, _ in steps], context.max_nodes))
    likelihoods = partial(_likelihoods, context, trees, steps, len(requests))
    prefixes = _occluded_prefixes(context, regions, settings.occlusions)
    hidden = np.concatenate(list(map(likelihoods, prefixes)))
    effects = (likelihoods([context.plain]) - hidden).T.reshape(len(requests), len(regions), -1)
    best = saliency(effects, [region.area_share for region in regions], settings).argmax(1)
    return [
        (regions[at], len(draft) + 1 + len(hidden)) for at, draft in zip(best, drafts, strict=True)
    ]


def _occluded_prefixes(
    context: DecoderContext, regions: Sequence[Region], occlusions: Sequence[str]
) -> Iterator[list[CachedPrefix]]:
    (picture,) = context.pictures
    fills = [filling(picture, how) for how in occlusions]
    return context.showing(
        [
            partial(lambda mask, fill: [occluded(picture, mask, fill)], region.mask, fill)
            for region in regions
            for fill in fills
        ]
    )


def saliency(effects: ArrayLike, areas: ArrayLike, settings: Cast) -> NDArray[np.float64]:
    """Score regions by the effects of hiding them. The last axis of `effects` is the occlusion."""
    effects = np.asarray(effects, float)
    penalty = settings.area_penalty * np.asarray(areas) + settings.variance_penalty * effects.var(
        -1
    )
    return np.asarray(effects.mean(-1) - penalty)


def filling(picture: Image.Image, how: str) -> NDArray[np.float64]:
    pixels = np.asarray(picture.convert("RGB"), float)
    if how == "mean":
        return np.asarray(pixels.mean((0, 1)))
    return np.asarray(
        ndimage.gaussian_filter(
            pixels, _BLUR_SIGMA, mode="mirror", radius=_BLUR_RADIUS, axes=(0, 1)
        )
    )


def occluded(picture: Image.Image, mask: NDArray[np.bool_], fill: ArrayLike) -> Image.Image:
    pixels = np.where(mask[..., None], fill, np.asarray(picture.convert("RGB")))
    return Image.fromarray(np.rint(pixels).astype(np.uint8))


def _likelihoods(
    context: DecoderContext,
    trees: Sequence[PrefixTree],
    steps: Sequence[tuple[int, list[int], int]],
    n_questions: int,
    prefixes: Sequence[CachedPrefix],
) -> NDArray[np.float64]:
    """Compute each draft's log-likelihood, with one row for each prefix."""
    totals = np.zeros((len(prefixes), n_questions))
    for tree in trees:
        owners, _, tokens = zip(*(steps[number] for number in tree.leaves), strict=True)
        for row, logits in enumerate(
            TreeBatch(context.model, prefixes).run_trees([tree] * len(prefixes))
        ):
            chosen = logits[torch.arange(len(tokens)), list(tokens)] - logits.logsumexp(-1)
            np.add.at(totals[row], list(owners), chosen.cpu().numpy())
    return totals
