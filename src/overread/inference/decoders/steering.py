"""Mapping a mask to visual tokens, and making prefixes in which those weigh more or less."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import DynamicCache

from overread.inference.decoders.context import DecoderContext
from overread.inference.kv_cache import CachedPrefix
from overread.inference.tokenisation import ChatTokeniser


def coverage(prompter: ChatTokeniser, mask: NDArray[np.bool_], n_tokens: int) -> torch.Tensor:
    """Compute the share of each visual token's patch that lies in the mask.

    The mask goes through the model's own processor, so it is cropped, padded and tiled as the
    picture is.
    """
    picture = mask.astype(np.uint8) * 255

    def brightness(values: NDArray[np.uint8]) -> torch.Tensor:
        pixels = prompter.inputs([Image.fromarray(values)], "Look.")["pixel_values"].float()
        if pixels.ndim == 2:  # Qwen gives patches, and each token merges some consecutive ones
            return torch.as_tensor(pixels.reshape(n_tokens, -1).mean(1))
        tiles = pixels.flatten(0, -4).mean(1)
        side = math.isqrt(n_tokens // len(tiles))
        if side**2 * len(tiles) != n_tokens:
            raise ValueError(f"its {n_tokens} visual tokens are no square grid on each tile")
        return torch.nn.functional.adaptive_avg_pool2d(tiles, side).flatten()

    if (key := ("ends", picture.shape, n_tokens)) not in prompter.by_size:
        prompter.by_size[key] = [brightness(np.full_like(picture, value)) for value in (0, 255)]
    black, white = prompter.by_size[key]
    shares: torch.Tensor = (brightness(picture) - black) / (white - black).max()
    return shares.clamp(0, 1)


def visual_tokens(context: DecoderContext) -> torch.Tensor:
    """Mark the prefix's tokens that belong to a picture."""
    tokens = torch.tensor(context.view.sequences[0][: context.view.start])
    return torch.as_tensor(tokens == context.model.config.image_token_id)


def tokens_of(
    context: DecoderContext, mask: NDArray[np.bool_]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Mark the prefix's visual tokens that lie inside the region, and those that lie outside."""
    visual = visual_tokens(context)
    shares = coverage(context.prompter, mask, int(visual.sum()))
    inside = torch.zeros_like(visual)
    # The cut is relative to the best-covered token, so that even a tiny region has one.
    inside[visual] = (shares >= shares.max() / 2) & (shares > 1e-4)
    return inside, visual & ~inside


def steered(
    context: DecoderContext, bias: torch.Tensor | None = None, scale: torch.Tensor | None = None
) -> CachedPrefix:
    """Run the prefix again with a `bias` on its keys or a `scale` on its tokens."""
    decoder, inputs = context.model.get_decoder(), dict(context.plain.decoder_inputs or {})
    if scale is not None:
        embeddings = inputs["inputs_embeds"]
        inputs["inputs_embeds"] = embeddings * scale[:, None].to(embeddings)
        # Qwen3-VL adds more of the picture to its first layers.
        if deeper := inputs.get("deepstack_visual_embeds"):
            visual_scale = scale[inputs["visual_pos_masks"][0].cpu(), None]
            inputs["deepstack_visual_embeds"] = [
                layer_input * visual_scale.to(layer_input) for layer_input in deeper
            ]
    cache: Any = DynamicCache()
    with ExitStack() as hooks:
        for layer in decoder.layers if bias is not None else ():
            hook = _biased(bias, context.model.dtype)
            hooks.enter_context(layer.self_attn.register_forward_pre_hook(hook, with_kwargs=True))
        decoder(**inputs | {"cache": cache})
    layers = [(layer.keys[0], layer.values[0]) for layer in cache.layers]
    return CachedPrefix(layers, context.plain.position, bias=bias)


def _biased(bias: Any, dtype: torch.dtype) -> Callable[..., Any]:
    def hook(_: object, arguments: Any, options: dict[str, Any]) -> Any:
        mask, device = options.get("attention_mask"), options["hidden_states"].device
        if mask is None:
            mask = torch.ones(1, 1, len(bias), len(bias), dtype=torch.bool, device=device).tril()
        if mask.dtype == torch.bool:
            mask = torch.where(mask, 0, torch.finfo(dtype).min).to(dtype)
        return arguments, options | {"attention_mask": mask + bias.to(mask)}

    return hook
