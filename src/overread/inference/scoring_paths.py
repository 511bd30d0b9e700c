"""Three ways to the logits of the token after each prompt, the fastest first."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from overread.inference.kv_cache import CachedPrefix, fill, forget_positions, on_device, run_prefix
from overread.inference.prefix_tree import PrefixTree, grow_trees
from overread.inference.tokenisation import ChatTokeniser, Pictures, Prompt
from overread.inference.tree_batch import TreeBatch

# Attention costs the square of this, and each further tree repeats a few shared words.
MAX_NODES = 512

Pass = Callable[[Any, ChatTokeniser, Pictures, Sequence[Prompt]], torch.Tensor]
# A tree, after the number of the view that it grows on.
Planting = tuple[int, PrefixTree]


def tree(
    model: Any, prompter: ChatTokeniser, pictures: Pictures, prompts: Sequence[Prompt]
) -> torch.Tensor:
    """The picture once, then every statement in a few passes over their prefix tree."""
    view = prompter.tokenise(pictures, prompts)
    trees = [(0, each) for each in grow_trees(view.endings, MAX_NODES)]
    logits: dict[int, torch.Tensor] = {}
    for forest, ((_, nodes),) in forests(model, {0: fill(model, [view])[0]}, trees, 1):
        logits.update(zip(nodes.leaves, forest.plant([nodes])[0], strict=True))
    return torch.stack([logits[number] for number in range(len(prompts))])


def forests(
    model: Any, prefixes: Mapping[int, CachedPrefix], trees: Sequence[Planting], size: int
) -> Iterator[tuple[TreeBatch, list[Planting]]]:
    """Trees of like size go together, so that little is padding."""
    ordered = sorted(trees, key=lambda each: -len(each[1].tokens))
    for at in range(0, len(ordered), size):
        some = ordered[at : at + size]
        yield TreeBatch(model, [prefixes[view] for view, _ in some]), some


def shared_prefix(
    model: Any, prompter: ChatTokeniser, pictures: Pictures, prompts: Sequence[Prompt]
) -> torch.Tensor:
    """The picture once, then a pass for each statement, with the model's own mask and positions."""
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
    """One whole forward pass for each statement: the reference."""
    forget_positions(model)
    inputs = (on_device(prompter.inputs(pictures, prompt), model) for prompt in prompts)
    return torch.stack(
        [model(**each, use_cache=False, logits_to_keep=1).logits[0, -1] for each in inputs]
    )


PATHS: dict[str, Pass] = {"tree": tree, "shared_prefix": shared_prefix, "plain": plain}
