"""Three ways to compute the logits of the token after each prompt, the fastest first."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from overread.inference.kv_cache import CachedPrefix, fill, forget_positions, on_device, run_prefix
from overread.inference.prefix_tree import PrefixTree, grow_trees
from overread.inference.tokenisation import ChatTokeniser, Pictures, Prompt
from overread.inference.tree_batch import TreeBatch

# Attention costs the square of a tree's size, and each further tree repeats a few shared words.
MAX_NODES = 512

ScoringPath = Callable[[Any, ChatTokeniser, Pictures, Sequence[Prompt]], torch.Tensor]
# This is a view's number, and a tree of prompts about that view.
ViewTree = tuple[int, PrefixTree]


def tree(
    model: Any, prompter: ChatTokeniser, pictures: Pictures, prompts: Sequence[Prompt]
) -> torch.Tensor:
    """Encode the picture once, and then run all prompts in a few passes over their prefix tree."""
    view = prompter.tokenise(pictures, prompts)
    trees = [(0, prefix_tree) for prefix_tree in grow_trees(view.endings, MAX_NODES)]
    logits: dict[int, torch.Tensor] = {}
    for tree_batch, ((_, nodes),) in tree_batches(model, {0: fill(model, [view])[0]}, trees, 1):
        logits.update(zip(nodes.leaves, tree_batch.run_trees([nodes])[0], strict=True))
    return torch.stack([logits[number] for number in range(len(prompts))])


def tree_batches(
    model: Any, prefixes: Mapping[int, CachedPrefix], trees: Sequence[ViewTree], size: int
) -> Iterator[tuple[TreeBatch, list[ViewTree]]]:
    """Batch trees of like size together, so that little of a batch is padding."""
    ordered = sorted(trees, key=lambda view_tree: -len(view_tree[1].tokens))
    for at in range(0, len(ordered), size):
        batch = ordered[at : at + size]
        yield TreeBatch(model, [prefixes[view] for view, _ in batch]), batch


def shared_prefix(
    model: Any, prompter: ChatTokeniser, pictures: Pictures, prompts: Sequence[Prompt]
) -> torch.Tensor:
    """Encode the picture once, and then run each prompt with the model's own mask and positions."""
    view = prompter.tokenise(pictures, prompts)
    cache = run_prefix(model, [view]).cache
    return torch.stack(
        [
            model(
                input_ids=torch.tensor([ending], device=model.device),
                cache=copy.deepcopy(cache),
                logits_to_keep=1,
            ).logits[0, -1]
            for ending in view.endings
        ]
    )


def plain(
    model: Any, prompter: ChatTokeniser, pictures: Pictures, prompts: Sequence[Prompt]
) -> torch.Tensor:
    """Make one whole forward pass for each prompt. The other paths are checked against this."""
    forget_positions(model)
    inputs = (on_device(prompter.inputs(pictures, prompt), model) for prompt in prompts)
    return torch.stack(
        [
            model(**prompt_inputs, use_cache=False, logits_to_keep=1).logits[0, -1]
            for prompt_inputs in inputs
        ]
    )


PATHS: dict[str, ScoringPath] = {"tree": tree, "shared_prefix": shared_prefix, "plain": plain}
