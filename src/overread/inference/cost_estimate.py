"""Estimating what a `transformers` model would cost, from its shapes and this machine's speed."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from overread.core.decodings import DECODINGS
from overread.core.questions import Batch, Estimate, GenerationParams
from overread.inference.cpu_kernels import has_onednn, product
from overread.inference.decoders import Decoder
from overread.inference.hardware import best_device
from overread.inference.loading import LoadOptions, without_weights
from overread.inference.prefix_tree import grow_trees
from overread.inference.scoring_paths import MAX_NODES
from overread.inference.tokenisation import ChatTokeniser

# On a CPU, SmolVLM reaches these shares of a bare matrix product's speed in reading and in writing.
_READING_SHARE, _WRITING_SHARE = 0.65, 0.25


def _branches(decoding: str, methods: Mapping[str, Decoder]) -> int:
    return methods[decoding].branches if decoding in methods else DECODINGS[decoding].beams


def estimate(
    loading: LoadOptions,
    prompter: ChatTokeniser,
    batches: Sequence[Batch],
    replies: GenerationParams | None,
    methods: Mapping[str, Decoder],
) -> Estimate:
    model = without_weights(loading)
    embeddings = _size(model.get_input_embeddings())
    decoder = _size(model.get_decoder()) - embeddings
    encoder = _size(model.base_model) - decoder - embeddings
    read = written = operations = 0.0
    for pictures, questions in batches:
        view = prompter.tokenise(pictures, [question.messages for question in questions])
        nodes = view.start + sum(len(tree.tokens) for tree in grow_trees(view.endings, MAX_NODES))
        generations = [
            generation for question in questions if (generation := question.generation or replies)
        ]
        steps = sum(
            params.max_tokens * _branches(params.decoding, methods) for params in generations
        )
        read += sum(map(len, view.sequences))
        written += sum(params.max_tokens for params in generations)
        reading = encoder * _patches(view.inputs, model.config) + decoder * nodes
        used = {question.decoding for question in questions}
        reading *= 1 + sum(methods[name].extra_pictures for name in used if name in methods)
        operations += 2 * (reading + embeddings * len(questions)) / _READING_SHARE
        operations += 2 * (decoder + embeddings) * steps / _WRITING_SHARE
    return Estimate(read, written, operations / _speed(getattr(torch, loading.dtype)))


def _size(module: Any) -> int:
    return sum(weight.numel() for weight in module.parameters())


def _patches(inputs: Any, config: Any) -> float:
    if (pixels := inputs.get("pixel_values")) is None:
        return 0
    if pixels.ndim == 2:  # cut into patches already
        return float(len(pixels))
    side = torch.tensor(config.vision_config.patch_size).max()
    return float(pixels.numel() / 3 / side**2)


def _speed(dtype: torch.dtype) -> float:
    """Measure this machine's floating-point operations a second."""
    side = 1024 if best_device() == "cpu" else 4096
    matrix = torch.ones(side, side, dtype=dtype, device=best_device())
    multiply = product if matrix.is_cpu and has_onednn(dtype) else torch.matmul
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        multiply(matrix, matrix)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * side**3 / min(seconds)
