"""Caching the output of the language model's frozen lower layers for each training pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from overread.core.errors import UsageError

_MAX_CACHED_BYTES = 4 * 2**30


def lower_layers(model: Any, n_adapted: int | None) -> list[Any]:
    """List the layers below the adapted ones."""
    if n_adapted is None:
        return []
    if not hasattr(decoder := model.get_decoder(), "layers"):
        raise UsageError("[finetune] this model has no list of layers; remove 'layers'")
    return list(decoder.layers)[:-n_adapted]


class LayerCache:
    def __init__(self, layers: list[Any]) -> None:
        self._layers = layers
        self._cached: dict[object, torch.Tensor] = {}
        self._size = 0

    def __contains__(self, key: object) -> bool:
        return key in self._cached

    @contextmanager
    def of(self, key: object) -> Iterator[None]:
        """Cache the frozen layers' output in a new pass, and replay it in a repeated one."""
        if key in self._cached:
            forwards = [layer.forward for layer in self._layers]
            for layer in self._layers:
                layer.forward = lambda *_, **__: self._cached[key]
            try:
                yield
            finally:
                for layer, forward in zip(self._layers, forwards, strict=True):
                    layer.forward = forward
        elif self._layers and self._size < _MAX_CACHED_BYTES:
            with self._layers[-1].register_forward_hook(lambda *call: self._keep(key, call[-1])):
                yield
        else:
            yield

    def _keep(self, key: object, output: Any) -> None:
        if torch.is_tensor(output):
            self._cached[key], self._size = output.detach().clone(), self._size + output.nbytes
