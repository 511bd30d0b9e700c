"""Running trees of tokens on cached prefixes, with one tree in each row of a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import Cache, DynamicLayer

from overread.inference.kv_cache import CachedPrefix
from overread.inference.logit_pruning import logits_of, pruned
from overread.inference.prefix_tree import PrefixTree

# This is the number of a leaf, and the token to add after it.
NextToken = tuple[int, int]
Snapshot = tuple[NDArray[np.bool_], NDArray[np.int64], list[int]]


class TreeBatch:
    """A batch of trees in which a node attends only to its ancestors, and so may lie anywhere.

    Padding goes first and leaves last, where the model can be asked for their logits alone.
    """

    def __init__(self, model: Any, prefixes: Sequence[CachedPrefix]) -> None:
        self._model = model
        lengths = np.array([prefix.length for prefix in prefixes])[:, None]
        width = int(lengths.max())
        by_layer = zip(*(prefix.layers for prefix in prefixes), strict=True)
        self._cache = Cache(layers=[_Layer(rows, width) for rows in by_layer])
        # A sliding window counts by each key's place in its own sequence.
        self._places = np.arange(width) - (width - lengths)
        self._offsets = np.array([prefix.position for prefix in prefixes])[:, None] - lengths
        # These hold what each leaf attends to, and its place. At first the only leaf is the
        # prefix's end.
        self._sees: NDArray[np.bool_] = (self._places >= 0)[:, None]
        self._leaf_places = lengths - 1
        self._counts = [1] * len(prefixes)
        # This is where each leaf lay in the last pass, counted from the end.
        self.leaf_columns = np.zeros((len(prefixes), 0), np.int64)
        self._biases = [(row, width, prefix.bias) for row, prefix in enumerate(prefixes)]

    def run_trees(
        self, trees: Sequence[PrefixTree], wanted: Sequence[int] | None = None
    ) -> list[torch.Tensor]:
        """Return each tree's logits after each of its sequences, in the order of its `leaves`."""
        ends = [list(dict.fromkeys(tree.leaves.values())) for tree in trees]
        width = max(len(tree.tokens) for tree in trees)
        tokens, places, sees = self._padding(width)
        for row, tree in enumerate(trees):
            order = [*sorted(set(range(len(tree.tokens))) - set(ends[row])), *ends[row]]
            filled = slice(-len(order), None)
            tokens[row, filled] = np.array(tree.tokens)[order]
            places[row, filled] = np.array(tree.depths)[order] + self._leaf_places[row, 0] + 1
            sees[row, filled, :-width] = self._sees[row, 0]
            sees[row, filled, filled] = tree.visibility()[np.ix_(order, order)]
        logits = self._run(tokens, places, sees, list(map(len, ends)), wanted)
        # From here on each sequence has a leaf of its own, even where two are the same.
        picks = [
            [ends[row].index(node) for node in tree.leaves.values()]
            for row, tree in enumerate(trees)
        ]
        most = max(map(len, picks))
        columns = np.array(
            [
                [-1] * (most - len(row_picks)) + [at - len(ends[row]) for at in row_picks]
                for row, row_picks in enumerate(picks)
            ]
        )
        rows, self.leaf_columns = np.arange(len(trees))[:, None], columns
        self._sees, self._leaf_places = sees[rows, columns], places[rows, columns]
        self._counts = list(map(len, picks))
        return [row_logits[pick] for row_logits, pick in zip(logits, picks, strict=True)]

    def extend(self, next_tokens: Sequence[Sequence[NextToken]]) -> list[torch.Tensor]:
        """Add tokens, which become the leaves, and give the logits after each."""
        width = max(map(len, next_tokens))
        tokens, places, sees = self._padding(width)
        for row, added in enumerate(next_tokens):
            if added:
                parents = [leaf - self._counts[row] for leaf, _ in added]
                filled = slice(-len(added), None)
                tokens[row, filled] = [token for _, token in added]
                places[row, filled] = self._leaf_places[row, parents] + 1
                sees[row, filled, :-width] = self._sees[row, parents]
        self._sees, self._leaf_places, self._counts = sees, places, list(map(len, next_tokens))
        self.leaf_columns = np.tile(np.arange(-width, 0), (len(next_tokens), 1))
        return self._run(tokens, places, sees, self._counts)

    def snapshot(self) -> Snapshot:
        return self._sees, self._leaf_places, self._counts

    def rewind(self, snapshot: Snapshot) -> None:
        """Grow from earlier leaves again. What was added since stays in the cache, unseen."""
        sees, self._leaf_places, self._counts = snapshot
        self._sees = np.pad(sees, ((0, 0), (0, 0), (0, self._places.shape[1] - sees.shape[2])))

    def _padding(
        self, width: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
        """Make tokens, places and a mask that are all padding.

        Each node attends to itself, so that its output is finite.
        """
        rows, before = self._places.shape
        sees = np.zeros((rows, width, before + width), bool)
        sees[:, :, before:] = np.eye(width, dtype=bool)
        places = np.zeros((rows, width), np.int64)
        return np.zeros_like(places), places - self._offsets, sees

    def _run(
        self,
        tokens: NDArray[np.int64],
        places: NDArray[np.int64],
        sees: NDArray[np.bool_],
        counts: Sequence[int],
        wanted: Sequence[int] | None = None,
    ) -> list[torch.Tensor]:
        model, last = self._model, max(counts)
        self._places = np.concatenate([self._places, places], axis=1)
        with pruned(model, last, wanted):
            logits = model(
                input_ids=torch.from_numpy(tokens).to(model.device),
                position_ids=torch.from_numpy(places + self._offsets).to(model.device),
                attention_mask=self._masks(sees, places),
                cache=self._cache,
                use_cache=True,
                logits_to_keep=last,
            ).logits
        logits = logits_of(logits, wanted)
        return [logits[row, last - count :].float() for row, count in enumerate(counts)]

    def _masks(self, sees: NDArray[np.bool_], places: NDArray[np.int64]) -> Any:
        kinds = layer_types(self._model)
        if unknown := kinds - {"full_attention", "sliding_attention"}:
            raise NotImplementedError(f"its {unknown.pop()} layers take no tree mask")
        if not (window := sliding_window(self._model)):
            return self._additive(sees)
        near = self._additive(sees & (self._places[:, None] > places[:, :, None] - window))
        return (
            {"full_attention": self._additive(sees), "sliding_attention": near} if kinds else near
        )

    def _additive(self, sees: NDArray[np.bool_]) -> torch.Tensor:
        hidden = torch.from_numpy(~sees[:, None]).to(self._model.device)
        mask = torch.zeros_like(hidden, dtype=self._model.dtype)
        for row, end, bias in self._biases:
            if bias is not None:
                mask[row, ..., end - len(bias) : end] = bias.to(mask)
        return mask.masked_fill_(hidden, torch.finfo(mask.dtype).min)


def layer_types(model: Any) -> set[str]:
    return set(getattr(model.config.get_text_config(), "layer_types", None) or ())


def sliding_window(model: Any) -> int:
    """Return the size of the model's sliding window, or 0 if no layer has one."""
    config = model.config.get_text_config()
    slides = "sliding_attention" in (layer_types(model) or ["sliding_attention"])
    return (getattr(config, "sliding_window", None) or 0) if slides else 0


class _Layer(DynamicLayer):
    """A cache layer with spare room. The one in transformers copies itself for each new token."""

    def __init__(self, rows: Sequence[tuple[torch.Tensor, torch.Tensor]], width: int) -> None:
        super().__init__()
        padded = (
            [torch.nn.functional.pad(tensor, (0, 0, width - tensor.shape[1], 0)) for tensor in side]
            for side in zip(*rows, strict=True)
        )
        self.keys, self.values = self._whole = [torch.stack(side) for side in padded]
        self.device, self.is_initialized, self._has_grown = self.keys.device, True, False

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        end = start + key_states.shape[2]
        if end > self._whole[0].shape[2]:
            # Scoring adds to it once, and needs nothing to spare.
            more = end - self._whole[0].shape[2] + (end // 2 if self._has_grown else 0)
            self._whole = [
                torch.nn.functional.pad(tensor, (0, 0, 0, more)) for tensor in self._whole
            ]
            self._has_grown = True
        for whole, added in zip(self._whole, (key_states, value_states), strict=True):
            whole[:, :, start:end] = added
        self.keys, self.values = keys, values = [tensor[:, :, :end] for tensor in self._whole]
        return keys, values
