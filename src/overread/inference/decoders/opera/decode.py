"""OPERA: beam search that distrusts a reply which leans on one of its own earlier tokens."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput
from overread.inference.decoders.contrast import follow, unchanged
from overread.inference.decoders.opera import Opera
from overread.inference.prefix_tree import grow_trees
from overread.inference.token_search import BeamSearch
from overread.inference.tree_batch import TreeBatch

# This cap keeps a product of hundreds of weights finite.
_MAX_LOG = 600


class BeamHistory(NamedTuple):
    """The tokens of one beam or candidate, and how they attended to each other."""

    leaf: int
    tokens: list[int]
    # These are the places of its tokens among the attention keys.
    keys: list[int]
    # The logarithm of the product down each column of its local attention.
    columns: torch.Tensor
    # The column with the largest product, after each of its tokens.
    winners: list[int]

    def after(
        self, leaf: int, token: int, key: int, weights: torch.Tensor, scale: float
    ) -> "BeamHistory":
        """Add a token. `weights` is its attention over all keys, with one row for each head."""
        strongest, keys = weights.amax(0).cpu().double(), [*self.keys, key]
        row = (scale * strongest[keys] / strongest.sum()).log()
        columns = torch.cat([self.columns, torch.zeros(1)]) + row
        return BeamHistory(
            leaf, [*self.tokens, token], keys, columns, [*self.winners, int(columns.argmax())]
        )

    @property
    def over_trust(self) -> float:
        return float(self.columns.max().clamp(max=_MAX_LOG).exp())


START = BeamHistory(0, [], [], torch.zeros(0, dtype=torch.float64), [])


def decode(
    context: DecoderContext, settings: Opera, requests: Sequence[DecoderInput]
) -> list[DecoderOutput]:
    # A verdict is one token, which has no earlier one to lean on.
    closed = [request for request in requests if request.max_tokens is None]
    verdicts = iter(follow(context, [context.plain], closed, lambda: unchanged))
    return [
        _search(context, settings, request) if request.max_tokens else next(verdicts)
        for request in requests
    ]


def summary_token(histories: Sequence[BeamHistory], threshold: int) -> int | None:
    """Return the best beam's winning column, if that has won too often in every beam."""
    column = histories[0].winners[-1]
    return column if all(beam.winners.count(column) > threshold for beam in histories) else None


def _search(context: DecoderContext, settings: Opera, request: DecoderInput) -> DecoderOutput:
    tree_batch = TreeBatch(context.model, [context.plain])
    (logits,) = tree_batch.run_trees(list(grow_trees([request.ending], context.max_nodes)))
    beams = BeamSearch(settings.beams, request.max_tokens or 1, context.ends)
    histories, n_passes, rollbacks, floor = [START], 1, 0, 0
    history: list[Any] = []
    banned: dict[int, list[int]] = defaultdict(list)
    while True:
        history.append((histories, logits, copy.deepcopy(beams), tree_batch.snapshot()))
        scores = logits.cpu().to(torch.float64, copy=True)
        scores[:, banned[len(history) - 1]] = -torch.inf
        candidates, logits = _try(context, settings, tree_batch, histories, scores)
        n_passes += len(candidates)
        penalised = torch.full_like(scores, -torch.inf)
        for place, candidate in candidates.items():
            penalised[place] = scores[place] - settings.penalty * candidate.over_trust
        if not (next_tokens := beams.advance(penalised)):
            return DecoderOutput(beams.tokens, n_passes)
        histories = [candidates[next_token] for next_token in next_tokens]
        logits = logits[[beam.leaf for beam in histories]]
        column = summary_token(histories, settings.threshold)
        # It never rolls back past an earlier rollback, so that the search ends.
        if column is not None and column >= floor and rollbacks < settings.max_rollbacks:
            banned[column + 1].append(histories[0].tokens[column + 1])
            histories, logits, beams, snapshot = history[column + 1]
            tree_batch.rewind(snapshot)
            del history[column + 1 :]
            rollbacks, floor = rollbacks + 1, column


def _try(
    context: DecoderContext,
    settings: Opera,
    tree_batch: TreeBatch,
    histories: Sequence[BeamHistory],
    scores: torch.Tensor,
) -> tuple[dict[tuple[int, int], BeamHistory], torch.Tensor]:
    """Run every beam's candidates in one pass. Return them by beam and token, with their logits."""
    best = scores.topk(settings.candidates).indices.tolist()
    tried = [(beam, token) for beam, tokens in enumerate(best) for token in tokens]
    with _last_attention(context.model) as attentions:
        (logits,) = tree_batch.extend([[(histories[beam].leaf, token) for beam, token in tried]])
    (weights,) = attentions
    first = weights.shape[-1] - len(tried)
    return {
        (beam, token): histories[beam].after(
            leaf, token, first + leaf, weights[:, leaf], settings.scale
        )
        for leaf, (beam, token) in enumerate(tried)
    }, logits


@contextmanager
def _last_attention(model: Any) -> Iterator[list[torch.Tensor]]:
    """Collect the last layer's attention weights, which only eager attention returns."""
    attention = model.get_decoder().layers[-1].self_attn
    attentions: list[torch.Tensor] = []
    shared, attention.config = attention.config, copy.copy(attention.config)
    attention.config._attn_implementation = "eager"
    try:
        with attention.register_forward_hook(lambda _, __, output: attentions.append(output[1][0])):
            yield attentions
    finally:
        attention.config = shared
