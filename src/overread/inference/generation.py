"""Generating text: many replies at once on shared prefixes, or one at a time by transformers."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

import torch
from transformers import LogitsProcessorList

from overread.core.decodings import DECODINGS
from overread.core.questions import GenerationParams
from overread.inference.kv_cache import forget_positions, on_device
from overread.inference.prefix_tree import PrefixTree
from overread.inference.token_search import TokenSearch
from overread.inference.tree_batch import NextToken

_SPARE_TOKENS = 128


class TreeRunner(Protocol):
    """A `TreeBatch`, or a decoder's wrapper around one."""

    def run_trees(self, trees: Sequence[PrefixTree]) -> list[torch.Tensor]: ...

    def extend(self, next_tokens: Sequence[Sequence[NextToken]]) -> list[torch.Tensor]: ...


def end_tokens(model: Any, tokenizer: Any) -> set[int]:
    ends = model.generation_config.eos_token_id
    return {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}


def write_together(
    tree_batch: TreeRunner, trees: Sequence[PrefixTree], searches: Sequence[Sequence[TokenSearch]]
) -> None:
    """Run searches to their ends. Each tree has one search for each of its `leaves`."""
    logits = tree_batch.run_trees(trees)
    # This holds each unfinished search, with its number of leaves.
    live = [[(search, 1) for search in row] for row in searches]
    while True:
        next_tokens: list[list[NextToken]] = [[] for _ in live]
        for row, row_logits in enumerate(logits):
            _check(row_logits)
            first, going_on = 0, []
            for search, count in live[row]:
                if added := search.advance(row_logits[first : first + count]):
                    next_tokens[row] += [(first + leaf, token) for leaf, token in added]
                    going_on.append((search, len(added)))
                first += count
            live[row] = going_on
        if not any(next_tokens):
            return
        logits = tree_batch.extend(next_tokens)


def write_alone(
    model: Any,
    inputs: Any,
    generation: GenerationParams,
    ends: Collection[int],
    search: TokenSearch,
) -> None:
    """Generate one reply with a model that takes no tree.

    It draws the same tokens as a tree would, but uses the beam search of transformers.
    """
    beams = DECODINGS[generation.decoding].beams

    def choose(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        _check(scores)
        if beams == 1:
            next_tokens = search.advance(scores)
            scores = torch.full_like(scores, -torch.inf)
            scores[:, next_tokens[0][1] if next_tokens else min(ends)] = 0
        return scores

    forget_positions(model)
    output = model.generate(
        **on_device(inputs, model),
        # A search ends itself, and a trace's headers come on top of its limit.
        max_new_tokens=generation.max_tokens + (_SPARE_TOKENS if beams == 1 else 0),
        do_sample=False,
        # A checkpoint's own defaults would make its `greedy` another decoding.
        repetition_penalty=1.0,
        no_repeat_ngram_size=0,
        num_beams=beams,
        **({"early_stopping": True, "length_penalty": 1.0} if beams > 1 else {}),
        eos_token_id=sorted(ends),
        pad_token_id=min(ends),
        logits_processor=LogitsProcessorList([choose]),
    )
    if beams > 1:
        search.tokens = output[0, inputs["input_ids"].shape[1] :].tolist()


def _check(logits: torch.Tensor) -> None:
    if logits.isnan().any():
        raise ArithmeticError('the logits are not numbers; try dtype = "float32"')
