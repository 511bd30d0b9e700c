"""CAST: a region chosen by counterfactuals, then contrast in space and in time."""

import math
import random
from collections.abc import Sequence
from functools import partial

import torch

from overread.imaging.flat_masks import dilated
from overread.inference.decoders.cast import Cast
from overread.inference.decoders.cast.region_selection import select
from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput
from overread.inference.decoders.contrast import TokenScores, follow, guided
from overread.inference.decoders.steering import steered, tokens_of


def decode(
    context: DecoderContext, settings: Cast, requests: Sequence[DecoderInput]
) -> list[DecoderOutput]:
    if settings.region == "counterfactual":
        chosen = select(context, settings, requests)
    else:
        chosen = [(random.Random(request.seed).choice(request.regions), 0) for request in requests]
    decoded: dict[int, DecoderOutput] = {}
    for region in {region.region_id: region for region, _ in chosen}.values():
        numbers = [
            at for at, (choice, _) in enumerate(chosen) if choice.region_id == region.region_id
        ]
        prefixes = [context.plain]
        # At 1 the steered branch cancels out, which leaves only the contrast in time.
        if settings.guidance != 1:
            inside, outside = tokens_of(context, dilated(region.mask, settings.min_area))
            bias = inside * math.log(settings.inside) + outside * math.log(settings.outside)
            prefixes.append(steered(context, bias))
        outputs = follow(
            context, prefixes, [requests[at] for at in numbers], partial(Contrast, settings)
        )
        for at, output in zip(numbers, outputs, strict=True):
            decoded[at] = output._replace(region=region, n_passes=output.n_passes + chosen[at][1])
    return [decoded[at] for at in range(len(requests))]


class Contrast:
    def __init__(self, settings: Cast) -> None:
        self._settings = settings
        self._before: torch.Tensor | None = None

    def __call__(self, logits: torch.Tensor, tokens: Sequence[int]) -> TokenScores:
        settings, before = self._settings, self._before
        self._before = now = guided(logits[0], logits[-1], settings.guidance)
        return TokenScores(
            now if before is None else settings.current * now - settings.previous * before
        )
