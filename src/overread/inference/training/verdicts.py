"""Training on verdicts, with all the statements of a view in one pass that shares its picture."""

from typing import Any, NamedTuple

import numpy as np
import torch

from overread.inference.kv_cache import forget_positions, on_device
from overread.inference.prefix_tree import grow_trees, shared_length
from overread.inference.self_check import AttentionLayout, agree
from overread.inference.tokenisation import ChatTokeniser, Pictures
from overread.inference.tree_batch import layer_types, sliding_window

# As in scoring, attention costs the square of a tree's size.
_MAX_NODES = 1024
_TREE_INPUTS = ("input_ids", "position_ids", "attention_mask")


class VerdictExample(NamedTuple):
    pixel_hash: str
    prompts: list[str]
    # This is the right answer to each prompt.
    words: list[str]


class TrainingPass(NamedTuple):
    """One forward pass: the model's inputs, the places that are trained, and their next tokens."""

    inputs: dict[str, Any]
    places: list[int]
    labels: list[int]

    def without_pictures(self) -> "TrainingPass":
        return self._replace(inputs={name: self.inputs[name] for name in _TREE_INPUTS})


def verdict_passes(
    prompter: ChatTokeniser, pictures: Pictures, example: VerdictExample, *, as_trees: bool
) -> list[TrainingPass]:
    """Turn an example into passes over prefix trees, or else into one pass for each statement."""
    view = prompter.tokenise(pictures, example.prompts)
    first_tokens = {word: _first_token(prompter, word) for word in set(example.words)}
    labels = [first_tokens[word] for word in example.words]
    if not as_trees:
        inputs = (dict(prompter.inputs(pictures, prompt)) for prompt in example.prompts)
        return [
            TrainingPass(prompt_inputs, [-1], [label])
            for prompt_inputs, label in zip(inputs, labels, strict=True)
        ]
    shape = view.inputs["input_ids"].shape
    of_pictures = {
        name: value for name, value in view.inputs.items() if getattr(value, "shape", None) != shape
    }
    return [
        TrainingPass(
            of_pictures
            | {
                "input_ids": torch.tensor([tree.tokens]),
                "position_ids": torch.tensor([tree.depths]),
                "attention_mask": torch.from_numpy(
                    np.where(tree.visibility(), 0, -1e4).astype(np.float32)[None, None]
                ),
            },
            list(tree.leaves.values()),
            [labels[number] for number in tree.leaves],
        )
        for tree in grow_trees(view.sequences, view.start + _MAX_NODES)
    ]


def _first_token(prompter: ChatTokeniser, word: str) -> int:
    """Return the first token of a reply that starts with this word, under the chat template."""
    answered, asked = prompter.tokenise([], ["Look."] * 2, [word, ""]).sequences
    return answered[shared_length(answered, asked)]


def pass_logits(model: Any, training_pass: TrainingPass) -> torch.Tensor:
    places = torch.tensor(training_pass.places, device=model.device)
    output = model(**on_device(training_pass.inputs, model), use_cache=False, logits_to_keep=places)
    logits: torch.Tensor = output.logits[0].float()
    return logits


def takes_trees(
    model: Any, prompter: ChatTokeniser, pictures: Pictures, example: VerdictExample
) -> bool:
    """Whether one pass over a tree gives what a pass for each statement does.

    It does not where a family has positions or masks of its own for a picture's tokens, or
    layers that a tree's mask does not describe. Half precision would hide that in the logits.
    """
    if sliding_window(model) or layer_types(model) - {"full_attention"}:
        return False
    layout = AttentionLayout.of(model, prompter.inputs(pictures, example.prompts[0]))
    if not (layout.is_causal(0) and layout.counts_up(0, 0)):
        return False
    few = VerdictExample(example.pixel_hash, example.prompts[:2], example.words[:2])
    with torch.no_grad():
        forget_positions(model)
        alone = [
            pass_logits(model, training_pass)
            for training_pass in verdict_passes(prompter, pictures, few, as_trees=False)
        ]
        try:
            (tree,) = verdict_passes(prompter, pictures, few, as_trees=True)
            together = pass_logits(model, tree)
        except Exception:  # each family refuses a mask in its own way
            return False
    order = sorted(
        range(len(alone)), key=lambda at: prompter.tokenise(pictures, few.prompts).sequences[at]
    )
    return agree(model, "Training on a tree", together, torch.cat([alone[at] for at in order]))
