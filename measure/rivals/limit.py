"""Count the work that scoring needs, and measure how fast this machine multiplies matrices."""

import timeit
from contextlib import ExitStack
from dataclasses import replace

import torch

from overread.inference.scorer import Scorer
from overread.models import Batch


def best_rate(dtype: str) -> float:
    """Return the most operations a second of MKL and oneDNN, on shapes that suit them."""
    rates = []
    for height, depth, width in ((1024, 768, 3072), (1024, 3072, 768), (2048, 2048, 2048)):
        rows, weight = (torch.randn(n, depth, dtype=getattr(torch, dtype)) for n in (height, width))
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, height)
        for product in (
            lambda a=rows, b=weight: a @ b.T,
            lambda a=rows, b=packed: torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], ""),
        ):
            seconds = min(timeit.repeat(product, number=1, repeat=8))
            rates.append(2 * height * depth * width / seconds)
    return max(rates)


def operations(scorer: Scorer, views: list[Batch]) -> tuple[int, int]:
    """Count the operations in all, and in the encoder.

    The language model's attention, which is a few percent, is left out.
    """
    counts = {True: 0, False: 0}
    language = {*scorer.model.get_decoder().modules(), scorer.model.get_output_embeddings()}

    def count(module: torch.nn.Module, _: object, output: torch.Tensor) -> None:
        if isinstance(module, torch.nn.Linear | torch.nn.Conv2d):
            counts[module in language] += 2 * output.numel() * module.weight[0].numel()
        else:  # queries by keys, and scores by values
            counts[False] += 4 * output[0].numel() * output[0].shape[1]

    with ExitStack() as hooks:
        for module in scorer.model.modules():
            is_attention = type(module).__name__.endswith("VisionAttention")
            if is_attention or isinstance(module, torch.nn.Linear | torch.nn.Conv2d):
                hooks.enter_context(module.register_forward_hook(count))
        list(replace(scorer, features=None).answer_all(views))
    return sum(counts.values()), counts[False]
