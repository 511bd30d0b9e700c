"""The model's own forward pass over a prompt up to its pictures' end, done once and kept."""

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

_KEPT_BYTES = 256 * 2**20


class CachedPrefix(NamedTuple):
    # Each layer's keys and values, as [heads, tokens, width].
    layers: list[tuple[torch.Tensor, torch.Tensor]]
    # Of the next token. Qwen's pictures take fewer positions than tokens.
    position: int
    # Added to the attention logits of its keys.
    bias: torch.Tensor | None = None
    # What the language model was given, the encoded pictures included, if it was filled alone.
    decoder_inputs: dict[str, Any] | None = None
    seconds: float = 0.0

    @property
    def length(self) -> int:
        return self.layers[0][0].shape[1]

    @property
    def size(self) -> int:
        return sum(each.nbytes for layer in self.layers for each in layer)


@dataclass
class PrefixCache:
    """By pixels and tokens, so that a picture's later rounds and benchmarks encode nothing."""

    _kept: OrderedDict[str, CachedPrefix] = field(default_factory=OrderedDict)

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
            if key not in self._kept or (replayable and not self._kept[key].decoder_inputs):
                alike[_layout(view), not _features(view)][key] = view
        for group in alike.values():
            for at in range(0, len(group), batch_size):
                some = list(group)[at : at + batch_size]
                filled = fill(model, [group[key] for key in some])
                self._kept.update(zip(some, filled, strict=True))
        for key in keys:
            self._kept.move_to_end(key)
        found = [self._kept[key] for key in keys]
        size = sum(each.size for each in self._kept.values())
        while size > _KEPT_BYTES and len(self._kept) > len(keys):
            size -= self._kept.popitem(last=False)[1].size
        return found

    def clear(self) -> None:
        self._kept.clear()


def fill(model: Any, views: Sequence[TokenisedView]) -> list[CachedPrefix]:
    """One pass for views of one layout. The cache keeps all tokens, even past a sliding window."""
    start, given, reached = time.perf_counter(), {}, []
    kept = [each for each in map(_features, views) if each]
    more = {"pixel_values": None, "mm_encoder_outputs": {"image": as_encoded(kept)}} if kept else {}

    def keep(_: object, __: object, options: dict[str, Any]) -> None:
        reached.append(time.perf_counter())
        given.update({name: value for name, value in options.items() if name != "cache"})

    with model.get_decoder().register_forward_pre_hook(keep, with_kwargs=True):
        output = run_prefix(model, views, DynamicCache(), **more)
    seconds = (time.perf_counter() - start + sum(each.seconds for each in kept)) / len(views)
    if not kept and (encoded := getattr(output, "image_outputs", None)):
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
        name: torch.cat([each[name] for each in cut]) if torch.is_tensor(value) else value
        for name, value in cut[0].items()
    }
    forget_positions(model)
    with pruned(model, 1, [0]):
        return model(
            **on_device(inputs, model) | more, cache=cache, use_cache=True, logits_to_keep=1
        )


def rope_delta(model: Any, row: int = 0) -> int:
    """How far the last pass's pictures moved the positions of the text after them."""
    deltas = getattr(model.base_model, "rope_deltas", None)
    return 0 if deltas is None else int(deltas[row])


def forget_positions(model: Any) -> None:
    """Qwen keeps the last picture's offset, and would add it to a prompt that has no picture."""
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
    return digest([bytes_digest(each.numpy().tobytes()) for each in tensors], _layout(view))
