"""Skipping what the end of a forward pass would compute for nobody."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.nn import functional


@contextmanager
def pruned(model: Any, last: int, tokens: Sequence[int] | None = None) -> Iterator[None]:
    """For a pass of which only the `last` positions' logits are read.

    With `tokens`, the output layer may give only theirs: see `logits_of`.
    """
    with ExitStack() as undo:
        layers = getattr(model.get_decoder(), "layers", None)
        # Other positions of the last layer are needed only for their keys and values.
        if layers and hasattr(mlp := getattr(layers[-1], "mlp", None), "down_proj"):
            _skip_positions(mlp, last, undo)
        head = model.get_output_embeddings()
        # One that is quantised, adapted or dispatched to a device has a forward of its own.
        if tokens and type(head) is torch.nn.Linear and "forward" not in vars(head):
            weight, bias = head.weight[tokens], None if head.bias is None else head.bias[tokens]
            vars(head)["forward"] = lambda hidden: functional.linear(hidden, weight, bias)
            undo.callback(vars(head).pop, "forward")
        yield


def logits_of(logits: torch.Tensor, tokens: Sequence[int] | None) -> torch.Tensor:
    return logits if not tokens or logits.shape[-1] == len(tokens) else logits[..., tokens]


def _skip_positions(mlp: Any, last: int, undo: ExitStack) -> None:
    skipped = [0]

    def cut(_: object, arguments: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        skipped[0] = arguments[0].shape[1] - last
        return (arguments[0][:, -last:], *arguments[1:])

    def pad(_: object, __: object, output: torch.Tensor) -> torch.Tensor:
        return functional.pad(output, (0, 0, skipped[0], 0))

    undo.enter_context(mlp.register_forward_pre_hook(cut))
    undo.enter_context(mlp.register_forward_hook(pad))
