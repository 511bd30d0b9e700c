"""Greedy decoding by a rule over several branches, which run as one batch."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch

from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput
from overread.inference.generation import TreeRunner, write_together
from overread.inference.kv_cache import CachedPrefix
from overread.inference.prefix_tree import PrefixTree, grow_trees
from overread.inference.tree_batch import NextToken, TreeBatch

_REPLIES_PER_TREE = 16


class TokenScores(NamedTuple):
    values: torch.Tensor
    allowed: torch.Tensor | None = None


# A rule scores the next token, given each branch's logits and the tokens so far. Each reply has its
# own.
Rule = Callable[[torch.Tensor, Sequence[int]], TokenScores]


def plausible(logits: torch.Tensor, cutoff: float) -> torch.Tensor:
    """Mark the tokens that are at least `cutoff` times as likely as the likeliest."""
    return (logits - logits.max()).exp() >= cutoff


def guided(conditional: torch.Tensor, other: torch.Tensor, guidance: float) -> torch.Tensor:
    """Move log-probabilities from the other branch's towards, and past, the conditional one's."""
    return torch.lerp(other.log_softmax(-1), conditional.log_softmax(-1), guidance)


def unchanged(logits: torch.Tensor, _: Sequence[int]) -> TokenScores:
    return TokenScores(logits[0])


class Branches:
    """Runs the same tree on several prefixes, and gives each leaf a row of logits for each."""

    def __init__(self, model: Any, prefixes: Sequence[CachedPrefix]) -> None:
        self._tree_batch, self._count = TreeBatch(model, prefixes), len(prefixes)

    def run_trees(self, trees: Sequence[PrefixTree]) -> list[torch.Tensor]:
        return [torch.stack(self._tree_batch.run_trees([*trees] * self._count), dim=1)]

    def extend(self, next_tokens: Sequence[Sequence[NextToken]]) -> list[torch.Tensor]:
        return [torch.stack(self._tree_batch.extend([*next_tokens] * self._count), dim=1)]


def follow(
    context: DecoderContext,
    prefixes: Sequence[CachedPrefix],
    requests: Sequence[DecoderInput],
    new_rule: Callable[[], Rule],
    branches: Callable[[Any, Sequence[CachedPrefix]], TreeRunner] = Branches,
) -> list[DecoderOutput]:
    searches = [_RuleSearch(request, new_rule(), context.ends) for request in requests]
    # A verdict adds no tokens to its tree, so only written replies are limited.
    most = _REPLIES_PER_TREE if any(request.max_tokens for request in requests) else None
    for tree in grow_trees([request.ending for request in requests], context.max_nodes, most):
        tree_searches = [searches[number] for number in tree.leaves]
        write_together(branches(context.model, prefixes), [tree], [tree_searches])
    return [
        DecoderOutput(search.tokens, len(prefixes) * max(1, len(search.tokens)), *search.first)
        for search in searches
    ]


class _RuleSearch:
    def __init__(self, request: DecoderInput, rule: Rule, ends: Collection[int]) -> None:
        self.tokens: list[int] = []
        self.first: tuple[torch.Tensor | None, torch.Tensor | None] = (None, None)
        self._limit, self._rule, self._ends = request.max_tokens, rule, ends

    def advance(self, logits: torch.Tensor) -> list[NextToken]:
        values, allowed = self._rule(logits[0], self.tokens)
        if self._limit is None:
            self.first = values, allowed
            return []
        values = values if allowed is None else values.masked_fill(~allowed, -torch.inf)
        self.tokens.append(token := int(values.argmax()))
        return [] if token in self._ends or len(self.tokens) == self._limit else [(0, token)]
