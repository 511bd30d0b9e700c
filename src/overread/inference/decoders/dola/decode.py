"""DoLa: the last layer, against the earlier one that differs from it most."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch

from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput
from overread.inference.decoders.contrast import TokenScores, follow, plausible
from overread.inference.decoders.dola import Dola
from overread.inference.kv_cache import CachedPrefix
from overread.inference.prefix_tree import PrefixTree
from overread.inference.tree_batch import NextToken, TreeBatch


def decode(
    context: DecoderContext, settings: Dola, requests: Sequence[DecoderInput]
) -> list[DecoderOutput]:
    rule = partial(contrast, settings)
    return follow(context, [context.plain], requests, lambda: rule, partial(_Layers, settings))


def contrast(settings: Dola, logits: torch.Tensor, tokens: Sequence[int]) -> TokenScores:
    """Score the next token. The first row is the last layer's, and the rest are the candidates'."""
    last, *_ = every = logits.log_softmax(-1)
    values = last - settings.alpha * every[1 + int(divergence(last, every[1:]).argmax())]
    seen, penalty = list(set(tokens)), settings.repetition_penalty
    values[seen] = torch.where(values[seen] < 0, values[seen] * penalty, values[seen] / penalty)
    return TokenScores(values, plausible(last, settings.cutoff))


def divergence(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Compute the Jensen-Shannon divergence between log-probabilities."""
    middle = torch.logaddexp(first, second) - torch.tensor(2.0).log()
    return (first.exp() * (first - middle) + second.exp() * (second - middle)).sum(-1) / 2


class _Layers:
    """Runs one tree, and gives each leaf logits from the last layer and from each candidate."""

    def __init__(self, settings: Dola, model: Any, prefixes: Sequence[CachedPrefix]) -> None:
        self._settings, self._model, self._tree_batch = settings, model, TreeBatch(model, prefixes)

    def run_trees(self, trees: Sequence[PrefixTree]) -> list[torch.Tensor]:
        return self._with_earlier(lambda: self._tree_batch.run_trees(trees))

    def extend(self, next_tokens: Sequence[Sequence[NextToken]]) -> list[torch.Tensor]:
        return self._with_earlier(lambda: self._tree_batch.extend(next_tokens))

    def _with_earlier(self, run: Callable[[], list[torch.Tensor]]) -> list[torch.Tensor]:
        decoder, states = self._model.get_decoder(), []

        def keep(_: object, arguments: Any, options: dict[str, Any]) -> None:
            states.append((arguments[0] if arguments else options["hidden_states"])[0].clone())

        with ExitStack() as hooks:
            for number in self._settings.candidates(len(decoder.layers)):
                layer = decoder.layers[number]
                hooks.enter_context(layer.register_forward_pre_hook(keep, with_kwargs=True))
            (logits,) = run()
        columns = self._tree_batch.leaf_columns[0].tolist()
        earlier = torch.stack([state[columns].to(logits.device) for state in states], dim=1)
        if self._settings.normalise:
            earlier = decoder.norm(earlier)
        return [torch.cat([logits[:, None], self._model.get_output_embeddings()(earlier)], dim=1)]
