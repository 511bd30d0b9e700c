"""The vision encoder's outputs, kept so that every model with that encoder reads a picture once."""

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
# Parts of a config that differ between fine-tunes, and that no encoder reads.
_NOT_VISION = ("text_config", "_name_or_path", "transformers_version", "vocab_size", "use_cache")


class Features(NamedTuple):
    # By name, a tensor or a list with one for each picture, or a list of such lists, by layer.
    outputs: dict[str, Any]
    # What encoding took, so that a decoder's cost does not depend on what was kept.
    seconds: float = 0.0

    @classmethod
    def of(cls, encoded: Mapping[str, Any], seconds: float = 0.0) -> "Features":
        return cls({name: each for name, each in encoded.items() if name not in _UNUSED}, seconds)

    def split(self, count: int) -> list["Features"]:
        """Each view's, if these are of so many views of one layout."""
        outputs = (
            {name: _part(each, at, count) for name, each in self.outputs.items()}
            for at in range(count)
        )
        return [Features(each, self.seconds / count) for each in outputs]


def as_encoded(views: Sequence[Features]) -> ModelOutput:
    """As the encoder would give them for a batch."""
    joined = {name: _joined([each.outputs[name] for each in views]) for name in views[0].outputs}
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
    """As `views` has it."""
    parts = list(map(picture_hash, pictures))
    return parts[0] if len(parts) == 1 else digest(parts)


def _part(value: Any, at: int, count: int) -> Any:
    if not torch.is_tensor(value[0]):
        return [_part(each, at, count) for each in value]
    own = value[at * len(value) // count : (at + 1) * len(value) // count]
    # A slice would be saved with the whole batch behind it.
    return own.clone() if torch.is_tensor(own) else [each.clone() for each in own]


def _joined(values: Sequence[Any]) -> Any:
    if torch.is_tensor(values[0]):
        return torch.cat(list(values))
    if torch.is_tensor(values[0][0]):
        return [each for own in values for each in own]
    return list(map(_joined, zip(*values, strict=True)))


def _n_bytes(value: Any) -> int:
    if torch.is_tensor(value):
        return int(value.nbytes)
    parts = value.values() if isinstance(value, dict) else value
    return sum(map(_n_bytes, parts)) if isinstance(value, dict | list | tuple) else 0


def encoder_digest(model: Any, processor: Any, template_options: Mapping[str, Any]) -> str | None:
    """Of all that features depend on but the pixels. None if some weights are not at hand."""
    language = (model.get_decoder(), model.get_output_embeddings())
    skipped = {id(each) for part in language for each in part.modules()}
    places = tuple(f"{name}." for name, each in model.named_modules() if id(each) in skipped)
    weights = {
        name: each for name, each in model.state_dict().items() if not name.startswith(places)
    }
    if any(each.is_meta for each in weights.values()):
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
        [type(each).__name__ for each in (model, processor, processor.image_processor)],
        json.dumps(settings, sort_keys=True, default=str),
        model.device.type,
        {name: _tensor_digest(each) for name, each in weights.items()},
        # An adapter's strength is in no weight.
        [getattr(each, "scaling", 0) for each in model.modules() if id(each) not in skipped],
    )


def _tensor_digest(tensor: torch.Tensor) -> list[object]:
    data = tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
    return [str(tensor.dtype), list(tensor.shape), bytes_digest(data)]
