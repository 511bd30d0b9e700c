"""Running a prompt up to the end of its pictures once, and caching its keys and values."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

from overread.core.hashing import bytes_digest, digest
from overread.inference.feature_cache import Features, as_encoded
from overread.inference.logit_pruning import pruned
from overread.inference.tokenisation import TokenisedView

_MAX_CACHED_BYTES = 256 * 2**20


class CachedPrefix(NamedTuple):
    # Each layer's keys and values, as [heads, tokens, width].
    layers: list[tuple[torch.Tensor, torch.Tensor]]
    # This is the next token's position. Qwen's pictures take fewer positions than tokens.
    position: int
    # This is added to the attention logits of its keys.
    bias: torch.Tensor | None = None
    # These are the language model's inputs, with the encoded pictures. A batched prefix has none.
    decoder_inputs: dict[str, Any] | None = None
    seconds: float = 0.0

    @property
    def length(self) -> int:
        return self.layers[0][0].shape[1]

    @property
    def size(self) -> int:
        return sum(tensor.nbytes for layer in self.layers for tensor in layer)


@dataclass
class PrefixCache:
    """Recent prefixes by pixels and tokens, so that later rounds on a picture encode nothing."""

    _cached: OrderedDict[str, CachedPrefix] = field(default_factory=OrderedDict)

    def get(
        self,
        model: Any,
        views: Sequence[TokenisedView],
        batch_size: int,
        *,
        replayable: bool = False,
    ) -> list[CachedPrefix]:
        keys = [_key(view) for view in views]
        alike: dict[object, dict[str, TokenisedView]] = defaultdict(dict)
        for key, view in zip(keys, views, strict=True):
            if key not in self._cached or (replayable and not self._cached[key].decoder_inputs):
                alike[_layout(view), not _features(view)][key] = view
        for group in alike.values():
            for at in range(0, len(group), batch_size):
                batch_keys = list(group)[at : at + batch_size]
                filled = fill(model, [group[key] for key in batch_keys])
                self._cached.update(zip(batch_keys, filled, strict=True))
        for key in keys:
            self._cached.move_to_end(key)
        prefixes = [self._cached[key] for key in keys]
        size = sum(prefix.size for prefix in self._cached.values())
        while size > _MAX_CACHED_BYTES and len(self._cached) > len(keys):
            size -= self._cached.popitem(last=False)[1].size
        return prefixes

    def clear(self) -> None:
        self._cached.clear()


def fill(model: Any, views: Sequence[TokenisedView]) -> list[CachedPrefix]:
    """Compute the prefixes of views of one layout, in one pass.

    They keep all their tokens, even those past a sliding window.
    """
    start, given, reached = time.perf_counter(), {}, []
    cached = [view_features for view_features in map(_features, views) if view_features]
    more = (
        {"pixel_values": None, "mm_encoder_outputs": {"image": as_encoded(cached)}}
        if cached
        else {}
    )

    def keep(_: object, __: object, options: dict[str, Any]) -> None:
        reached.append(time.perf_counter())
        given.update({name: value for name, value in options.items() if name != "cache"})

    with model.get_decoder().register_forward_pre_hook(keep, with_kwargs=True):
        output = run_prefix(model, views, DynamicCache(), **more)
    seconds = (
        time.perf_counter() - start + sum(view_features.seconds for view_features in cached)
    ) / len(views)
    if not cached and (encoded := getattr(output, "image_outputs", None)):
        by_view = Features.of(encoded, reached[0] - start).split(len(views))
        for view, features in zip(views, by_view, strict=True):
            if view.entry:
                view.entry.cache.put(view.entry.key, features)
    return [
        CachedPrefix(
            [(layer.keys[row].clone(), layer.values[row].clone()) for layer in output.cache.layers],
            view.start + rope_delta(model, row),
            decoder_inputs=given if len(views) == 1 else None,
            seconds=seconds,
        )
        for row, view in enumerate(views)
    ]


def run_prefix(model: Any, views: Sequence[TokenisedView], cache: Any = None, **more: Any) -> Any:
    cut = [_cut(view) for view in views]
    inputs = {
        name: torch.cat([view_inputs[name] for view_inputs in cut])
        if torch.is_tensor(value)
        else value
        for name, value in cut[0].items()
    }
    forget_positions(model)
    with pruned(model, 1, [0]):
        return model(
            **on_device(inputs, model) | more, cache=cache, use_cache=True, logits_to_keep=1
        )


def rope_delta(model: Any, row: int = 0) -> int:
    """Return how far the last pass's pictures moved the positions of the text after them."""
    deltas = getattr(model.base_model, "rope_deltas", None)
    return 0 if deltas is None else int(deltas[row])


def forget_positions(model: Any) -> None:
    """Clear the last picture's offset, which Qwen would add to a prompt that has no picture."""
    if hasattr(model.base_model, "rope_deltas"):
        model.base_model.rope_deltas = None


def on_device(inputs: Any, model: Any) -> dict[str, Any]:
    return {
        name: value.to(model.device, model.dtype if value.is_floating_point() else None)
        if torch.is_tensor(value)
        else value
        for name, value in inputs.items()
    }


def _features(view: TokenisedView) -> Features | None:
    return view.entry.features if view.entry else None


def _cut(view: TokenisedView) -> dict[str, Any]:
    shape = view.inputs["input_ids"].shape
    return {
        name: value[:, : view.start] if torch.is_tensor(value) and value.shape == shape else value
        for name, value in view.inputs.items()
    }


def _layout(view: TokenisedView) -> str:
    shapes = [
        value.shape if torch.is_tensor(value) else str(value) for value in _cut(view).values()
    ]
    return digest(view.sequences[0][: view.start], shapes)


def _key(view: TokenisedView) -> str:
    if view.entry:
        return digest(view.entry.key, view.sequences[0][: view.start])
    tensors = (value for value in _cut(view).values() if torch.is_tensor(value))
    return digest([bytes_digest(tensor.numpy().tobytes()) for tensor in tensors], _layout(view))
