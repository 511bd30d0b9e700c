"""The training loop. A step depends only on its number and the state before it."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import peft
import safetensors.torch
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from overread.config.finetune import FinetuneSettings
from overread.core.batching import prefetch
from overread.core.errors import OverreadError
from overread.inference.feature_cache import FeatureCache
from overread.inference.kv_cache import forget_positions
from overread.inference.prefix_tree import shared_length
from overread.inference.tokenisation import ChatTokeniser, Pictures
from overread.inference.training.layer_cache import LayerCache, lower_layers
from overread.inference.training.verdicts import (
    TrainingPass,
    VerdictExample,
    pass_logits,
    takes_trees,
    verdict_passes,
)

_WARM_UP_SHARE, _MAX_GRADIENT_NORM = 0.05, 1.0
# Each epoch sees every picture again, so this much of their features stays in memory.
_FEATURE_BYTES = 4 * 2**30


class Example(NamedTuple):
    pixel_hash: str
    prompt: str
    reply: str


class _Prepared(NamedTuple):
    pixel_hash: str
    # The loss is on the reply's tokens alone.
    passes: list[TrainingPass]

    @property
    def n_labels(self) -> int:
        return sum(len(training_pass.labels) for training_pass in self.passes)


class Trainer:
    def __init__(
        self,
        model: Any,
        prompter: ChatTokeniser,
        settings: FinetuneSettings,
        seed: int,
        features: FeatureCache | None = None,
    ):
        self.losses: list[float] = []
        # False while a step has changed only some of the weights.
        self.is_settled = True
        self._model, self._prompter, self._settings, self._seed = model, prompter, settings, seed
        torch.manual_seed(seed)
        frozen = lower_layers(model, settings.layers)
        self._adapted = peft.get_peft_model(model, _lora(model, settings.rank, len(frozen))).eval()
        self._weights = {
            name: weight for name, weight in model.named_parameters() if weight.requires_grad
        }
        self._optimiser = torch.optim.AdamW(self._weights.values(), weight_decay=0)
        self._features = FeatureCache(
            model.device, features.store if features else None, _FEATURE_BYTES
        )
        self._layers = LayerCache(frozen)
        self._takes_trees = False
        # Once all of a view's passes are in the layer cache, it needs no picture.
        self._without_pictures: dict[str, _Prepared] = {}

    def run(
        self, examples: Sequence[Example | VerdictExample], pictures_of: Callable[[str], Pictures]
    ) -> Iterator[float]:
        """Run the steps that are still to be done, and yield the loss of each."""
        size, steps = self._settings.batch_size, self._settings.steps_for(len(examples))
        first = examples[0]
        if isinstance(first, VerdictExample):
            with self._features.as_encoder(self._model, first.pixel_hash):
                self._takes_trees = takes_trees(
                    self._model, self._prompter, pictures_of(first.pixel_hash), first
                )
        order = islice(self._order(len(examples)), len(self.losses) * size, steps * size)
        prepared = prefetch(lambda at: self._prepare(examples[at], pictures_of), order, 1, size)
        while batch := list(islice(prepared, size)):
            self._optimiser.zero_grad()
            # Each reply weighs the same, and so does each verdict.
            n_verdicts = (
                sum(example.n_labels for example in batch)
                if isinstance(first, VerdictExample)
                else 0
            )
            loss = sum(
                self._backward(example, 1 / (n_verdicts or size * example.n_labels))
                for example in batch
            )
            norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), _MAX_GRADIENT_NORM)
            if not math.isfinite(loss + float(norm)):
                raise OverreadError(
                    f"the loss is no number at step {len(self.losses) + 1}; lower 'learning_rate',"
                    ' or set dtype = "bfloat16" or "float32"'
                )
            self._optimiser.param_groups[0]["lr"] = self._rate(len(self.losses), steps)
            self.is_settled = False
            self._optimiser.step()
            self.losses.append(loss)
            self.is_settled = True
            yield loss

    def checkpoint(self) -> bytes:
        tensors = {"losses": torch.tensor(self.losses, dtype=torch.float64)}
        for name, weight in self._weights.items():
            state = {"weight": weight, **self._optimiser.state[weight]}
            tensors |= {f"{kind}/{name}": value.detach().cpu() for kind, value in state.items()}
        return safetensors.torch.save(tensors)

    def restore(self, checkpoint: bytes) -> None:
        tensors = safetensors.torch.load(checkpoint)
        self.losses = tensors.pop("losses").tolist()
        for key, value in tensors.items():
            kind, name = key.split("/", 1)
            weight = self._weights[name]
            if kind == "weight":
                weight.data.copy_(value)
            else:
                # The optimiser counts its steps on the CPU.
                device = "cpu" if kind == "step" else weight.device
                self._optimiser.state[weight][kind] = value.to(device, copy=True)

    def files(self) -> dict[str, bytes]:
        """Return the adapter's files, as PEFT saves them."""
        weights = peft.get_peft_model_state_dict(self._adapted, save_embedding_layers=False)
        config = {**self._adapted.peft_config["default"].to_dict(), "inference_mode": True}
        return {
            "adapter_config.json": json.dumps(config, indent=1, sort_keys=True).encode(),
            "adapter_model.safetensors": safetensors.torch.save(weights, {"format": "pt"}),
        }

    def _order(self, count: int) -> Iterator[int]:
        random = np.random.default_rng(self._seed % 2**63)
        while True:
            yield from random.permutation(count).tolist()

    def _rate(self, step: int, steps: int) -> float:
        """Return a step's learning rate, which warms up and then falls linearly to zero."""
        rise = max(1, round(_WARM_UP_SHARE * steps))
        share = min((step + 1) / rise, (steps - step) / (steps - rise + 1))
        return self._settings.learning_rate * share

    def _prepare(
        self, example: Example | VerdictExample, pictures_of: Callable[[str], Pictures]
    ) -> _Prepared:
        if example.pixel_hash in self._without_pictures:
            return self._without_pictures[example.pixel_hash]
        pictures = pictures_of(example.pixel_hash)
        if isinstance(example, VerdictExample):
            passes = verdict_passes(self._prompter, pictures, example, as_trees=self._takes_trees)
            return _Prepared(example.pixel_hash, passes)
        view = self._prompter.tokenise(pictures, [example.prompt] * 2, [example.reply, ""])
        reply = view.sequences[0][shared_length(*view.sequences) :]
        labels = [*reply, self._prompter.tokenizer.eos_token_id]
        return _Prepared(
            example.pixel_hash, [TrainingPass(view.inputs, list(range(-len(labels), 0)), labels)]
        )

    def _backward(self, example: _Prepared, share: float) -> float:
        """Add an example's gradients and return its loss. `share` is the weight of each label."""
        total = 0.0
        keys = [(example.pixel_hash, number) for number in range(len(example.passes))]
        for key, training_pass in zip(keys, example.passes, strict=True):
            forget_positions(self._model)
            # CUDA's fused attention adds up its gradients in no fixed order.
            is_cuda = self._model.device.type == "cuda"
            with (
                self._features.as_encoder(self._model, example.pixel_hash),
                self._layers.of(key) if self._takes_trees else nullcontext(),
                sdpa_kernel(SDPBackend.MATH) if is_cuda else nullcontext(),
            ):
                logits = pass_logits(self._model, training_pass)
                labels = torch.tensor(training_pass.labels, device=logits.device)
                loss = share * torch.nn.functional.cross_entropy(logits, labels, reduction="sum")
                loss.backward()
            total += float(loss.detach())
        if all(key in self._layers for key in keys):
            bare = [forward_pass.without_pictures() for forward_pass in example.passes]
            self._without_pictures[example.pixel_hash] = example._replace(passes=bare)
        return total


def _lora(model: Any, rank: int, first_layer: int) -> peft.LoraConfig:
    """Configure LoRA for the language model's linear layers, from `first_layer` up."""
    decoder = model.get_decoder()
    place = next(name for name, module in model.named_modules() if module is decoder)
    linear = (
        name for name, module in decoder.named_modules() if isinstance(module, torch.nn.Linear)
    )
    kinds = "|".join(sorted({re.escape(name.rpartition(".")[2]) for name in linear}))
    adapted = "|".join(map(str, range(first_layer, len(decoder.layers)))) if first_layer else ""
    within = rf"layers\.(?:{adapted})\." if first_layer else ""
    pattern = rf"{re.escape(place)}\.{within}(?:.*\.)?(?:{kinds})"
    return peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=pattern)
