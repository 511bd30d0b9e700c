"""Three ways to the logits of the token after each prompt, the fastest first."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch

from overread.models.prefix_tree import Tree, grow_trees, shared_length
from overread.models.prompts import Pictures, Prompter

# Attention costs the square of this, and each further tree repeats a few shared words.
MAX_NODES = 768

Pass = Callable[[Any, Prompter, Pictures, Sequence[str]], torch.Tensor]


def tree(
    model: Any, prompter: Prompter, pictures: Pictures, prompts: Sequence[str]
) -> torch.Tensor:
    """The picture once, then every statement in a few passes over their prefix tree."""
    cache, start, endings = _fill_prefix(model, prompter, pictures, prompts)
    logits: dict[int, torch.Tensor] = {}
    for nodes in grow_trees(endings, MAX_NODES):
        output = model(
            input_ids=torch.tensor([nodes.tokens], device=model.device),
            position_ids=torch.tensor([nodes.depths], device=model.device) + start,
            attention_mask=_mask(nodes, start, model),
            cache=copy.deepcopy(cache),
            logits_to_keep=torch.tensor(list(nodes.leaves.values()), device=model.device),
        )
        logits.update(zip(nodes.leaves, output.logits[0], strict=True))
    return torch.stack([logits[number] for number in range(len(prompts))])


def shared_prefix(
    model: Any, prompter: Prompter, pictures: Pictures, prompts: Sequence[str]
) -> torch.Tensor:
    """The picture once, then a pass for each statement, with the model's own mask and positions."""
    cache, _, endings = _fill_prefix(model, prompter, pictures, prompts)
    return torch.stack(
        [
            model(
                input_ids=torch.tensor([ending], device=model.device),
                cache=copy.deepcopy(cache),
                logits_to_keep=1,
            ).logits[0, -1]
            for ending in endings
        ]
    )


def plain(
    model: Any, prompter: Prompter, pictures: Pictures, prompts: Sequence[str]
) -> torch.Tensor:
    """One whole forward pass for each statement: the reference."""
    inputs = (prompter.inputs(pictures, prompt).to(model.device, model.dtype) for prompt in prompts)
    return torch.stack(
        [model(**each, use_cache=False, logits_to_keep=1).logits[0, -1] for each in inputs]
    )


def _fill_prefix(
    model: Any, prompter: Prompter, pictures: Pictures, prompts: Sequence[str]
) -> tuple[Any, int, list[list[int]]]:
    """Run the model's own forward pass over what all prompts share, the picture included."""
    inputs, sequences = prompter.tokenise(pictures, prompts)
    start = min(min(shared_length(sequences[0], tokens), len(tokens) - 1) for tokens in sequences)
    shape = inputs["input_ids"].shape
    prefix = {
        name: value[:, :start] if torch.is_tensor(value) and value.shape == shape else value
        for name, value in inputs.to(model.device, model.dtype).items()
    }
    cache = model(**prefix, use_cache=True, logits_to_keep=1).cache
    return cache, start, [tokens[start:] for tokens in sequences]


def _mask(nodes: Tree, start: int, model: Any) -> torch.Tensor:
    """An additive 4-D mask: a node sees the whole prefix, and its own ancestors."""
    mask = torch.zeros(len(nodes.tokens), start + len(nodes.tokens), dtype=model.dtype)
    mask[:, start:].masked_fill_(
        ~torch.from_numpy(nodes.visibility()), torch.finfo(model.dtype).min
    )
    return mask[None, None].to(model.device)
