"""Choosing the tokens of one reply, a step at a time."""

import random
from collections.abc import Collection
from typing import Protocol

import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from overread.core.decodings import DECODINGS
from overread.core.questions import GenerationParams
from overread.inference.tree_batch import Shoot


class TokenSearch(Protocol):
    # The best reply so far, with its end token if it has ended.
    tokens: list[int]

    def advance(self, logits: torch.Tensor) -> list[Shoot]:
        """From a row of logits for each of its leaves, its next leaves; none when it is done."""


def start_search(generation: GenerationParams, ends: Collection[int]) -> TokenSearch:
    width = DECODINGS[generation.decoding].beams
    return (
        BeamSearch(width, generation.max_tokens, ends) if width > 1 else Sampler(generation, ends)
    )


class Sampler:
    """Greedy or sampled. It has its own random numbers, so its batch makes no difference."""

    def __init__(self, generation: GenerationParams, ends: Collection[int]) -> None:
        self.tokens: list[int] = []
        self._generation, self._ends, self._random = (
            generation,
            ends,
            random.Random(generation.seed),
        )

    def advance(self, logits: torch.Tensor) -> list[Shoot]:
        self.tokens.append(token := self._pick(logits))
        is_done = token in self._ends or len(self.tokens) == self._generation.max_tokens
        return [] if is_done else [(0, token)]

    def _pick(self, logits: torch.Tensor) -> int:
        decoding = DECODINGS[self._generation.decoding]
        if not decoding.temperature:
            return int(logits.argmax())
        scores, unused = logits / decoding.temperature, torch.LongTensor()
        if decoding.top_k:
            scores = TopKLogitsWarper(decoding.top_k)(unused, scores)
        if decoding.top_p:
            scores = TopPLogitsWarper(decoding.top_p)(unused, scores)
        # Gumbel-max, which rounding changes only where the two best tokens all but tie.
        generator = torch.Generator(scores.device).manual_seed(self._random.getrandbits(63))
        noise = torch.empty_like(scores).exponential_(generator=generator).clamp_(min=1e-30)
        return int((scores - noise.log()).argmax())


class BeamSearch:
    """As the library's beam search with `early_stopping`: the best mean log-probability wins."""

    def __init__(self, width: int, max_tokens: int, ends: Collection[int]) -> None:
        self.tokens: list[int] = []
        self._width, self._max_tokens, self._ends = width, max_tokens, ends
        self._live: list[tuple[float, list[int]]] = [(0.0, [])]
        self._ended: list[tuple[float, list[int]]] = []

    def advance(self, logits: torch.Tensor) -> list[Shoot]:
        before = torch.tensor([total for total, _ in self._live], device=logits.device)
        totals = logits.log_softmax(-1) + before[:, None]
        best = totals.flatten().topk(max(2, 1 + len(self._ends)) * self._width)
        live: list[tuple[float, list[int]]] = []
        shoots = []
        ranked = zip(best.values.tolist(), best.indices.tolist(), strict=True)
        for rank, (total, at) in enumerate(ranked):
            if total == -torch.inf:
                break
            leaf, token = divmod(at, totals.shape[1])
            tokens = [*self._live[leaf][1], token]
            if token in self._ends or len(tokens) == self._max_tokens:
                if rank < self._width:
                    self._ended.append((total / len(tokens), tokens))
            elif len(live) < self._width:
                live.append((total, tokens))
                shoots.append((leaf, token))
        self._live = live
        self.tokens = max(self._ended, default=(0, []))[1]
        return shoots if len(self._ended) < self._width else []
