"""The vision encoder's outputs, kept so that every model with that encoder reads a picture once."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from PIL import Image
from transformers.utils.generic import ModelOutput

from overread.core.hashing import digest
from overread.imaging.hashes import picture_hash

# The language model is given none of these, and they are most of the bytes.
_UNUSED = ("last_hidden_state", "hidden_states", "attentions")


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


class Keeper(Protocol):
    def get(self, key: str, /) -> bytes | None: ...

    def put(self, key: str, data: bytes, /) -> None: ...


@dataclass(frozen=True)
class CacheEntry:
    """Where one view's features are, or will be."""

    found: Features | None
    key: str = ""
    keeper: Keeper | None = None

    def save(self, features: Features) -> None:
        if self.keeper is not None:
            torch.save(tuple(features), file := io.BytesIO())
            self.keeper.put(self.key, file.getvalue())


@dataclass(frozen=True)
class FeatureCache:
    keeper: Keeper
    device: torch.device

    def entry(self, key: str) -> CacheEntry:
        data = self.keeper.get(key)
        kept = data and torch.load(io.BytesIO(data), self.device, weights_only=True)
        return CacheEntry(Features(*kept) if kept else None, key, self.keeper)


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
