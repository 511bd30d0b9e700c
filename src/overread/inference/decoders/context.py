"""What a decoder is given: a model, one view and prompts. No field can hold the right answer."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from overread.core.questions import Region
from overread.inference.feature_cache import FeatureCache, pixel_hash
from overread.inference.kv_cache import CachedPrefix, PrefixCache
from overread.inference.tokenisation import ChatTokeniser, Pictures, TokenisedView


class DecoderInput(NamedTuple):
    # The prompt's tokens after the pictures.
    ending: list[int]
    # None if only the first token's scores are wanted.
    max_tokens: int | None
    seed: int = 0
    regions: Sequence[Region] = ()


class DecoderOutput(NamedTuple):
    tokens: list[int]
    # This counts the forward passes that a plain loop would make for this answer alone.
    n_passes: int
    # The first token's scores, and which tokens were plausible enough to be picked.
    scores: torch.Tensor | None = None
    allowed: torch.Tensor | None = None
    region: Region | None = None


@dataclass
class DecoderContext:
    model: Any
    prompter: ChatTokeniser
    pictures: Pictures
    view: TokenisedView
    ends: Collection[int]
    prefix_cache: PrefixCache
    max_nodes: int
    batch_size: int = 1
    # This is the time that cached prefixes once took. It is added back, so that one decoder's cost
    # is not hidden by another's.
    saved_seconds: float = 0.0
    features: FeatureCache | None = None

    def __post_init__(self) -> None:
        (self.plain,) = self._filled([self.view], replayable=True)

    def prefixes(self, inputs: Sequence[Any], *, replayable: bool = False) -> list[CachedPrefix]:
        """Compute the prefixes of inputs that have other pixels in the same layout."""
        views = [self.view._replace(inputs=edited, entry=None) for edited in inputs]
        return self._filled(views, replayable)

    def showing(self, variants: Sequence[Callable[[], Pictures]]) -> Iterator[list[CachedPrefix]]:
        """Yield the prefixes of edited pictures, a batch at a time."""
        for at in range(0, len(variants), self.batch_size):
            batch = variants[at : at + self.batch_size]
            yield self._filled([self._edited(make()) for make in batch], replayable=False)

    def _edited(self, pictures: Pictures) -> TokenisedView:
        entry = None
        if self.features and self.view.entry:
            entry = self.features.entry(f"{self.view.entry.key}-{pixel_hash(pictures)}")
        if entry and entry.features:
            return self.view._replace(inputs=self.prompter.layout(pictures), entry=entry)
        return self.view._replace(inputs=self.prompter.inputs(pictures, "Look."), entry=entry)

    def _filled(self, views: Sequence[TokenisedView], replayable: bool) -> list[CachedPrefix]:
        start = time.perf_counter()
        prefixes = self.prefix_cache.get(self.model, views, self.batch_size, replayable=replayable)
        self.saved_seconds += sum(prefix.seconds for prefix in prefixes) - (
            time.perf_counter() - start
        )
        return prefixes
