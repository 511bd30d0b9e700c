"""Merging token sequences into trees, in which each shared prefix appears once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Tokens = Sequence[int]


@dataclass
class PrefixTree:
    """A tree of tokens, listed so that a parent comes before its children."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    # The node at which each sequence ends, by the sequence's number.
    leaves: dict[int, int] = field(default_factory=dict)

    def visibility(self) -> NDArray[np.bool_]:
        """Entry [i, j] says whether node j is node i or one of its ancestors."""
        visible = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                visible[node] |= visible[parent]
        return visible


def shared_length(first: Tokens, second: Tokens) -> int:
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def grow_trees(
    sequences: Sequence[Tokens], max_nodes: int, max_leaves: int | None = None
) -> Iterator[PrefixTree]:
    """Cover non-empty sequences with trees of at most `max_nodes`; a longer one gets its own."""
    tree = PrefixTree()
    path: list[int] = []
    # In sorted order, a sequence shares the most with the one just before it.
    for number in sorted(range(len(sequences)), key=lambda number: list(sequences[number])):
        sequence = sequences[number]
        path = path[: shared_length([tree.tokens[node] for node in path], sequence)]
        added = len(sequence) - len(path)
        is_full = added and tree.tokens and len(tree.tokens) + added > max_nodes
        if is_full or len(tree.leaves) == max_leaves:
            yield tree
            tree, path = PrefixTree(), []
        for token in sequence[len(path) :]:
            tree.parents.append(path[-1] if path else -1)
            tree.depths.append(len(path))
            path.append(len(tree.tokens))
            tree.tokens.append(token)
        tree.leaves[number] = path[-1]
    if tree.tokens:
        yield tree
