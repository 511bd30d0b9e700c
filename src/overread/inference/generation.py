"""Free text: many replies at once on shared prefixes, or one at a time by the library."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

import torch
from transformers import LogitsProcessorList

from overread.core.decodings import DECODINGS
from overread.core.questions import GenerationParams
from overread.inference.kv_cache import forget_positions, on_device
from overread.inference.prefix_tree import PrefixTree
from overread.inference.token_search import TokenSearch
from overread.inference.tree_batch import Shoot

_SPARE_TOKENS = 128


class PartialReply(Protocol):
    """A `Forest`, or a decoder's view of one."""

    def plant(self, trees: Sequence[PrefixTree]) -> list[torch.Tensor]: ...

    def extend(self, shoots: Sequence[Sequence[Shoot]]) -> list[torch.Tensor]: ...


def end_tokens(model: Any, tokenizer: Any) -> set[int]:
    ends = model.generation_config.eos_token_id
    return {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}


def write_together(
    forest: PartialReply, trees: Sequence[PrefixTree], searches: Sequence[Sequence[TokenSearch]]
) -> None:
    """Run to their ends the searches of each tree, which has one for each of its `leaves`."""
    logits = forest.plant(trees)
    # Each search that goes on, with its number of leaves.
    live = [[(search, 1) for search in row] for row in searches]
    while True:
        shoots: list[list[Shoot]] = [[] for _ in live]
        for row, own in enumerate(logits):
            _check(own)
            first, going_on = 0, []
            for search, count in live[row]:
                if added := search.advance(own[first : first + count]):
                    shoots[row] += [(first + leaf, token) for leaf, token in added]
                    going_on.append((search, len(added)))
                first += count
            live[row] = going_on
        if not any(shoots):
            return
        logits = forest.extend(shoots)


def write_alone(
    model: Any,
    inputs: Any,
    generation: GenerationParams,
    ends: Collection[int],
    search: TokenSearch,
) -> None:
    """For a model that takes no tree. It draws the same tokens; beams are the library's own."""
    beams = DECODINGS[generation.decoding].beams

    def choose(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        _check(scores)
        if beams == 1:
            shoots = search.advance(scores)
            scores = torch.full_like(scores, -torch.inf)
            scores[:, shoots[0][1] if shoots else min(ends)] = 0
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
