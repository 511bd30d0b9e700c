"""Where a model runs, in what precision, and what it costs there."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def best_dtype() -> str:
    """bfloat16 where the hardware has instructions for it. Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        is_native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bfloat16" if is_native else "float32"


def is_out_of_memory(error: Exception) -> bool:
    # The CPU's allocator raises a plain RuntimeError.
    words = ("can't allocate memory", "out of memory", "ALLOC_FAILED")
    is_told = isinstance(error, RuntimeError) and any(each in str(error) for each in words)
    return is_told or isinstance(error, torch.OutOfMemoryError | MemoryError)


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


@dataclass
class ForwardTimer:
    """The time spent inside a model's forward passes."""

    seconds: float = 0.0

    @contextmanager
    def timing(self, model: Any) -> Iterator[None]:
        started = [0.0]

        def start(*_: object) -> None:
            started[0] = time.perf_counter()

        def stop(*_: object) -> None:
            if model.device.type == "cuda":
                torch.cuda.synchronize(model.device)
            self.seconds += time.perf_counter() - started[0]

        with model.register_forward_pre_hook(start), model.register_forward_hook(stop):
            yield
