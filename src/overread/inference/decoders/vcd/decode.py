"""Visual contrastive decoding: the picture, against the picture with noise added."""

from collections.abc import Sequence
from functools import partial

import torch

from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput
from overread.inference.decoders.contrast import TokenScores, follow, plausible
from overread.inference.decoders.vcd import Vcd


def decode(
    context: DecoderContext, settings: Vcd, requests: Sequence[DecoderInput]
) -> list[DecoderOutput]:
    # The seed is the picture's, so one noised copy serves every question on it.
    pixels = noised(context.view.inputs["pixel_values"], settings.noise_step, requests[0].seed)
    prefixes = context.prefixes([{**context.view.inputs, "pixel_values": pixels}])
    return follow(
        context, [context.plain, *prefixes], requests, lambda: partial(contrast, settings)
    )


def noised(pixels: torch.Tensor, step: int, seed: int) -> torch.Tensor:
    """Add the noise of a diffusion's forward process to the processor's pixel values."""
    betas = 1e-5 + (5e-3 - 1e-5) * torch.linspace(-6, 6, 1000).sigmoid()
    kept = (1 - betas).cumprod(0)[step]
    noise = torch.randn(pixels.shape, generator=torch.Generator().manual_seed(seed))
    return kept.sqrt() * pixels + (1 - kept).sqrt() * noise


def contrast(settings: Vcd, logits: torch.Tensor, tokens: Sequence[int]) -> TokenScores:
    values = (1 + settings.alpha) * logits[0] - settings.alpha * logits[1]
    return TokenScores(values, plausible(logits[0], settings.cutoff))
