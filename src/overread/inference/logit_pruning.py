"""Skipping the logits that nobody reads, and computing those that matter exactly."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from overread.inference.cpu_kernels import OneDnnLinear

_PLAIN = (torch.nn.Linear, OneDnnLinear)


@contextmanager
def pruned(model: Any, last: int, tokens: Sequence[int] | None = None) -> Iterator[None]:
    """Skip the work that does not bear on the logits of the `last` positions.

    With `tokens`, the output layer may give only theirs: see `logits_of`.
    """
    with ExitStack() as undo:
        layers = getattr(model.get_decoder(), "layers", None)
        # Other positions of the last layer are needed only for their keys and values.
        if layers and hasattr(mlp := getattr(layers[-1], "mlp", None), "down_proj"):
            _skip_positions(mlp, last, undo)
        head = model.get_output_embeddings()
        # An output layer that is quantised, adapted or dispatched to a device has its own forward.
        if tokens and type(head) in _PLAIN and "forward" not in vars(head):
            vars(head)["forward"] = partial(_in_float32, head.weight, head.bias, tokens)
            undo.callback(vars(head).pop, "forward")
        yield


@contextmanager
def exact_logits(model: Any, tokens: Sequence[int]) -> Iterator[None]:
    """Compute these tokens' logits in float32.

    bfloat16 rounds a logit of 20 to the nearest 0.125, which turns or ties close verdicts.
    """
    head, mode = model.get_output_embeddings(), _ExactProducts(tokens)

    def enter(*_: object) -> None:
        mode.__enter__()

    def correct(layer: Any, arguments: Any, logits: torch.Tensor) -> Any:
        return mode.corrected(logits, arguments[0], layer.weight, layer.bias)

    with ExitStack() as undo:
        if tokens:
            undo.enter_context(head.register_forward_pre_hook(enter))
            leave = head.register_forward_hook(
                lambda *_: mode.__exit__(None, None, None), always_call=True
            )
            undo.enter_context(leave)
            # oneDNN's products bypass torch's function hook, so their outputs are corrected here.
            for layer in (module for module in head.modules() if isinstance(module, OneDnnLinear)):
                undo.enter_context(layer.register_forward_hook(correct))
        yield


class _ExactProducts(TorchFunctionMode):
    """Intercepts linear products, since only there are adapted or offloaded weights at hand."""

    def __init__(self, tokens: Sequence[int]) -> None:
        super().__init__()
        self._tokens = tokens

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = func(*args, **kwargs or {})
        return (
            self.corrected(output, *args, **kwargs or {}) if func is functional.linear else output
        )

    def corrected(self, logits: torch.Tensor, input: Any, weight: Any, bias: Any = None) -> Any:
        # A narrower product is the first half of a low-rank adapter.
        if logits.dtype != torch.float32 and logits.shape[-1] > max(self._tokens):
            logits = logits.float()
            logits[..., self._tokens] = _in_float32(weight, bias, self._tokens, input)
        return logits


def _in_float32(
    weight: Any, bias: Any, tokens: Sequence[int], hidden: torch.Tensor
) -> torch.Tensor:
    bias = None if bias is None else bias[tokens].float()
    return functional.linear(hidden.to(weight.device).float(), weight[tokens].float(), bias)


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
