"""The cache of vision features, by which all models with one encoder read a picture once."""

import io
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
import transformers
from PIL import Image
from transformers.utils.generic import ModelOutput

from overread.core.hashing import bytes_digest, digest
from overread.imaging.hashes import picture_hash
from overread.store.features import FeatureStore

# The language model is given none of these, and they are most of the bytes.
_UNUSED = ("last_hidden_state", "hidden_states", "attentions")
# These parts of a config differ between fine-tunes, and no encoder reads them.
_NOT_VISION = ("text_config", "_name_or_path", "transformers_version", "vocab_size", "use_cache")


class Features(NamedTuple):
    # Each output is a tensor, a list with one for each picture, or such a list for each layer.
    outputs: dict[str, Any]
    # This is how long encoding took, so that a decoder's cost does not depend on what was cached.
    seconds: float = 0.0

    @classmethod
    def of(cls, encoded: Mapping[str, Any], seconds: float = 0.0) -> "Features":
        return cls({name: value for name, value in encoded.items() if name not in _UNUSED}, seconds)

    def split(self, count: int) -> list["Features"]:
        """Split the features of a batch of `count` views into each view's."""
        outputs = (
            {name: _part(value, at, count) for name, value in self.outputs.items()}
            for at in range(count)
        )
        return [Features(view_outputs, self.seconds / count) for view_outputs in outputs]


def as_encoded(views: Sequence[Features]) -> ModelOutput:
    """Join views' features into the output that the encoder would give for their batch."""
    joined = {name: _joined([view.outputs[name] for view in views]) for name in views[0].outputs}
    return ModelOutput(joined)


@dataclass
class FeatureCache:
    """One encoder's features by picture: in the store, and in memory up to `memory_bytes`."""

    device: torch.device
    store: FeatureStore | None = None
    memory_bytes: float = 0
    _in_memory: dict[str, Features] = field(default_factory=dict, init=False)
    _used_bytes: int = field(default=0, init=False)

    def get(self, key: str) -> Features | None:
        if key in self._in_memory:
            return self._in_memory[key]
        if not (data := self.store and self.store.get(key)):
            return None
        features = Features(*torch.load(io.BytesIO(data), self.device, weights_only=True))
        self._hold(key, features)
        return features

    def put(self, key: str, features: Features) -> None:
        self._hold(key, features)
        if self.store:
            torch.save(tuple(features), file := io.BytesIO())
            self.store.put(key, file.getvalue())

    def entry(self, key: str) -> "CacheEntry":
        return CacheEntry(self, key, self.get(key))

    @contextmanager
    def as_encoder(self, model: Any, key: str) -> Iterator[None]:
        """Stand in for the encoder inside the model's own forward pass, as training needs."""
        owner = model.base_model
        if (encode := getattr(owner, "get_image_features", None)) is None:
            yield
            return

        def cached(*arguments: Any, **options: Any) -> ModelOutput:
            if not (features := self.get(key)):
                with torch.no_grad():
                    start, encoded = time.perf_counter(), encode(*arguments, **options)
                self.put(key, features := Features.of(encoded, time.perf_counter() - start))
            return as_encoded([features])

        vars(owner)["get_image_features"] = cached
        try:
            yield
        finally:
            vars(owner)["get_image_features"] = encode

    def _hold(self, key: str, features: Features) -> None:
        # Pictures come round in turn, so dropping the oldest would never give a hit.
        if self._used_bytes < self.memory_bytes:
            self._in_memory[key] = features
            self._used_bytes += _n_bytes(features.outputs)


class CacheEntry(NamedTuple):
    """One view's place in the cache, with its features if they were there when it was looked up."""

    cache: FeatureCache
    key: str
    features: Features | None


def pixel_hash(pictures: Sequence[Image.Image]) -> str:
    """Hash a view's pictures as the column `views.pixel_hash` does."""
    parts = list(map(picture_hash, pictures))
    return parts[0] if len(parts) == 1 else digest(parts)


def _part(value: Any, at: int, count: int) -> Any:
    if not torch.is_tensor(value[0]):
        return [_part(layer, at, count) for layer in value]
    part = value[at * len(value) // count : (at + 1) * len(value) // count]
    # A slice would be saved with the whole batch behind it.
    return part.clone() if torch.is_tensor(part) else [tensor.clone() for tensor in part]


def _joined(values: Sequence[Any]) -> Any:
    if torch.is_tensor(values[0]):
        return torch.cat(list(values))
    if torch.is_tensor(values[0][0]):
        return [tensor for tensors in values for tensor in tensors]
    return list(map(_joined, zip(*values, strict=True)))


def _n_bytes(value: Any) -> int:
    if torch.is_tensor(value):
        return int(value.nbytes)
    parts = value.values() if isinstance(value, dict) else value
    return sum(map(_n_bytes, parts)) if isinstance(value, dict | list | tuple) else 0


def encoder_digest(model: Any, processor: Any, template_options: Mapping[str, Any]) -> str | None:
    """Hash the weights and preprocessing that vision features depend on.

    The result is None if some weights are offloaded.
    """
    language = (model.get_decoder(), model.get_output_embeddings())
    skipped = {id(module) for part in language for module in part.modules()}
    places = tuple(f"{name}." for name, module in model.named_modules() if id(module) in skipped)
    weights = {
        name: weight for name, weight in model.state_dict().items() if not name.startswith(places)
    }
    if any(weight.is_meta for weight in weights.values()):
        return None
    config = {
        name: value
        for name, value in model.config.to_dict().items()
        if name not in _NOT_VISION and not name.endswith("token_id")
    }
    config["vision_config"] = {**config.get("vision_config", {}), "_name_or_path": None}
    settings = [config, processor.image_processor.to_dict(), dict(template_options)]
    return digest(
        transformers.__version__,
        [type(component).__name__ for component in (model, processor, processor.image_processor)],
        json.dumps(settings, sort_keys=True, default=str),
        model.device.type,
        {name: _tensor_digest(weight) for name, weight in weights.items()},
        # An adapter's scaling is not among its weights.
        [getattr(module, "scaling", 0) for module in model.modules() if id(module) not in skipped],
    )


def _tensor_digest(tensor: torch.Tensor) -> list[object]:
    data = tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
    return [str(tensor.dtype), list(tensor.shape), bytes_digest(data)]
