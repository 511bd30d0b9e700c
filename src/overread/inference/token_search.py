"""Choosing the tokens of one reply, a step at a time."""

import json
import random
from collections.abc import Collection
from typing import Any, Protocol

import llguidance.hf
import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer
from transformers import TopKLogitsWarper, TopPLogitsWarper

from overread.core.decodings import DECODINGS
from overread.core.errors import OverreadError
from overread.core.questions import GenerationParams
from overread.inference.tree_batch import NextToken


class TokenSearch(Protocol):
    # The best reply so far, with its end token if it has ended.
    tokens: list[int]

    def advance(self, logits: torch.Tensor) -> list[NextToken]:
        """Take each leaf's logits, and return the next tokens, or none when it is done."""


def start_search(generation: GenerationParams, ends: Collection[int]) -> TokenSearch:
    width = DECODINGS[generation.decoding].beams
    return (
        BeamSearch(width, generation.max_tokens, ends) if width > 1 else Sampler(generation, ends)
    )


class Sampler:
    """Greedy decoding or sampling. It has its own random numbers, so batching changes nothing."""

    def __init__(self, generation: GenerationParams, ends: Collection[int]) -> None:
        self.tokens: list[int] = []
        self._generation, self._ends, self._random = (
            generation,
            ends,
            random.Random(generation.seed),
        )

    def advance(self, logits: torch.Tensor) -> list[NextToken]:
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
        # With the Gumbel-max trick, rounding matters only where the two best tokens all but tie.
        generator = torch.Generator(scores.device).manual_seed(self._random.getrandbits(63))
        noise = torch.empty_like(scores).exponential_(generator=generator).clamp_(min=1e-30)
        return int((scores - noise.log()).argmax())


class BeamSearch:
    """Beam search as in transformers with `early_stopping`: the best mean log-probability wins."""

    def __init__(self, width: int, max_tokens: int, ends: Collection[int]) -> None:
        self.tokens: list[int] = []
        self._width, self._max_tokens, self._ends = width, max_tokens, ends
        self._live: list[tuple[float, list[int]]] = [(0.0, [])]
        self._ended: list[tuple[float, list[int]]] = []

    def advance(self, logits: torch.Tensor) -> list[NextToken]:
        before = torch.tensor([total for total, _ in self._live], device=logits.device)
        totals = logits.log_softmax(-1) + before[:, None]
        best = totals.flatten().topk(max(2, 1 + len(self._ends)) * self._width)
        live: list[tuple[float, list[int]]] = []
        next_tokens = []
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
                next_tokens.append((leaf, token))
        self._live = live
        self.tokens = max(self._ended, default=(0, []))[1]
        return next_tokens if len(self._ended) < self._width else []


def grammar_tokenizer(tokenizer: Any, ends: Collection[int]) -> LLTokenizer:
    return llguidance.hf.from_tokenizer(tokenizer, eos_token=min(ends))


class JsonGenerator:
    """Greedy decoding among the tokens that a JSON Schema allows, until the value is whole."""

    def __init__(self, tokenizer: LLTokenizer, schema: str, generation: GenerationParams) -> None:
        self.tokens: list[int] = []
        self._tokenizer, self._limit = tokenizer, generation.max_tokens
        # Free white space lets a small model write nothing else.
        grammar = LLMatcher.grammar_from_json_schema(
            json.loads(schema),
            overrides={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
        )
        self._matcher = LLMatcher(tokenizer, grammar, log_level=0)
        self._matcher.consume_tokens(tokenizer.tokenize_str(generation.prefill))

    def advance(self, logits: torch.Tensor) -> list[NextToken]:
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8).astype(bool)
        if self._matcher.is_error():
            raise OverreadError("the reply cannot be held to its JSON schema with this tokenizer")
        size = min(len(allowed), logits.shape[-1])
        mask = torch.from_numpy(allowed[:size]).to(logits.device)
        token = int(logits.flatten()[:size].masked_fill(~mask, -torch.inf).argmax())
        self._matcher.consume_token(token)
        self.tokens.append(token)
        if self._matcher.is_stopped():
            self.tokens.append(self._tokenizer.eos_token)
            return []
        return [] if len(self.tokens) == self._limit else [(0, token)]
