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
from overread.inference.kv_cache import forget_positions, on_device
from overread.inference.prefix_tree import shared_length
from overread.inference.tokenisation import ChatTokeniser, Pictures
from overread.inference.training.vision_cache import VisionCache

_WARM_UP_SHARE, _MAX_GRADIENT_NORM = 0.05, 1.0


class Example(NamedTuple):
    pixel_hash: str
    prompt: str
    reply: str


class _Prepared(NamedTuple):
    pixel_hash: str
    inputs: Any
    # The reply's tokens, and the one that ends it. The loss is on these alone.
    labels: list[int]


class Trainer:
    def __init__(self, model: Any, prompter: ChatTokeniser, settings: FinetuneSettings, seed: int):
        self.losses: list[float] = []
        # False while a step has changed only some of the weights.
        self.is_settled = True
        self._model, self._prompter, self._settings, self._seed = model, prompter, settings, seed
        torch.manual_seed(seed)
        self._adapted = peft.get_peft_model(model, _lora(model, settings.rank)).eval()
        self._weights = {
            name: each for name, each in model.named_parameters() if each.requires_grad
        }
        self._optimiser = torch.optim.AdamW(self._weights.values(), weight_decay=0)
        self._vision = VisionCache(model)

    def run(
        self, examples: Sequence[Example], pictures_of: Callable[[str], Pictures]
    ) -> Iterator[float]:
        """The loss of each step that is still to be done."""
        size, steps = self._settings.batch_size, self._settings.steps_for(len(examples))
        order = islice(self._order(len(examples)), len(self.losses) * size, steps * size)
        prepared = prefetch(lambda at: self._prepare(examples[at], pictures_of), order, 1, size)
        while batch := list(islice(prepared, size)):
            self._optimiser.zero_grad()
            loss = sum(self._backward(each, 1 / size) for each in batch)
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
            own = {"weight": weight, **self._optimiser.state[weight]}
            tensors |= {f"{kind}/{name}": value.detach().cpu() for kind, value in own.items()}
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
        """The adapter, as PEFT saves one."""
        found = peft.get_peft_model_state_dict(self._adapted, save_embedding_layers=False)
        config = {**self._adapted.peft_config["default"].to_dict(), "inference_mode": True}
        return {
            "adapter_config.json": json.dumps(config, indent=1, sort_keys=True).encode(),
            "adapter_model.safetensors": safetensors.torch.save(found, {"format": "pt"}),
        }

    def _order(self, count: int) -> Iterator[int]:
        random = np.random.default_rng(self._seed % 2**63)
        while True:
            yield from random.permutation(count).tolist()

    def _rate(self, step: int, steps: int) -> float:
        """Up, and then down to nothing."""
        rise = max(1, round(_WARM_UP_SHARE * steps))
        share = min((step + 1) / rise, (steps - step) / (steps - rise + 1))
        return self._settings.learning_rate * share

    def _prepare(self, example: Example, pictures_of: Callable[[str], Pictures]) -> _Prepared:
        pictures = pictures_of(example.pixel_hash)
        view = self._prompter.tokenise(pictures, [example.prompt] * 2, [example.reply, ""])
        reply = view.sequences[0][shared_length(*view.sequences) :]
        labels = [*reply, self._prompter.tokenizer.eos_token_id]
        return _Prepared(example.pixel_hash, view.inputs, labels)

    def _backward(self, example: _Prepared, share: float) -> float:
        model = self._model
        forget_positions(model)
        # CUDA's fused attention adds up its gradients in no fixed order.
        exact = sdpa_kernel(SDPBackend.MATH) if model.device.type == "cuda" else nullcontext()
        with self._vision.of(example.pixel_hash), exact:
            inputs = on_device(example.inputs, model)
            logits = model(**inputs, use_cache=False, logits_to_keep=len(example.labels)).logits[0]
            labels = torch.tensor(example.labels, device=logits.device)
            loss = share * torch.nn.functional.cross_entropy(logits.float(), labels)
            loss.backward()
        return float(loss.detach())


def _lora(model: Any, rank: int) -> peft.LoraConfig:
    """On each linear layer of the language model. The encoder stays as it is."""
    decoder = model.get_decoder()
    place = next(name for name, each in model.named_modules() if each is decoder)
    linear = (name for name, each in decoder.named_modules() if isinstance(each, torch.nn.Linear))
    kinds = "|".join(sorted({re.escape(name.rpartition(".")[2]) for name in linear}))
    pattern = rf"{re.escape(place)}\.(?:.*\.)?(?:{kinds})"
    return peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=pattern)
