"""A reply that is held to a JSON schema: only tokens that the schema allows can be picked."""

import json
from collections.abc import Collection
from typing import Any

import llguidance.hf
import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer

from overread.core.errors import OverreadError
from overread.core.questions import GenerationParams
from overread.inference.tree_batch import Shoot


def grammar_tokenizer(tokenizer: Any, ends: Collection[int]) -> LLTokenizer:
    return llguidance.hf.from_tokenizer(tokenizer, eos_token=min(ends))


class JsonGenerator:
    """Greedy. It ends as soon as the value is whole."""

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

    def advance(self, logits: torch.Tensor) -> list[Shoot]:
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
