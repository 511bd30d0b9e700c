"""ARCD: a branch that attends more to the reference region, against one that barely sees it."""

import math
from collections.abc import Sequence
from functools import partial

import torch

from overread.inference.decoders.arcd import Arcd
from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput
from overread.inference.decoders.contrast import TokenScores, follow, guided
from overread.inference.decoders.steering import steered, tokens_of


def decode(
    context: DecoderContext, settings: Arcd, requests: Sequence[DecoderInput]
) -> list[DecoderOutput]:
    (region,) = requests[0].regions
    inside, _ = tokens_of(context, region.mask)
    strong = steered(context, bias=inside * math.log(settings.boost))
    weak = steered(context, scale=torch.where(inside, settings.dimming, 1.0))
    outputs = follow(context, [strong, weak], requests, lambda: partial(contrast, settings))
    return [output._replace(region=region) for output in outputs]


def contrast(settings: Arcd, logits: torch.Tensor, tokens: Sequence[int]) -> TokenScores:
    return TokenScores(guided(logits[0], logits[1], settings.guidance))
