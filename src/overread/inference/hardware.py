"""Finding the device that a model runs on, and measuring its memory and time there."""

import gc
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from overread.config.kubernetes import GPUS_VARIABLE
from overread.core.errors import OverreadError

# These are the oldest NVIDIA drivers on Linux, by CUDA's major version.
_OLDEST_DRIVERS = {"11": 450, "12": 525, "13": 580}


def best_device() -> str:
    if os.environ.get(GPUS_VARIABLE):
        require_gpu()
    return "cuda" if torch.cuda.is_available() else "cpu"


def require_gpu() -> None:
    """Raise an error if no GPU is visible, so that a GPU's work does not crawl on a CPU."""
    if torch.cuda.is_available():
        return
    cuda = torch.version.cuda
    driver = _OLDEST_DRIVERS.get((cuda or "").partition(".")[0])
    if cuda:
        version = f"{driver} or newer" if driver else "of that generation"
        cure = f"is built for CUDA {cuda}, which needs NVIDIA driver {version}"
    else:
        newest, driver = max(_OLDEST_DRIVERS.items())
        cure = (
            f"has no CUDA, so install a build that has; the image's is for CUDA {newest}, which"
            f" needs NVIDIA driver {driver} or newer"
        )
    raise OverreadError(
        f"a GPU is asked for, and none is visible: torch {torch.__version__} {cure}. Check"
        " 'nvidia-smi' there, and in a pod 'runtime_class_name'; to use the CPU, set gpus = 0 and"
        " name no cuda device"
    )


def host_memory_bytes() -> int:
    """Return the machine's memory, or its container's limit where that is less."""
    whole = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        return min(whole, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return whole


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU's allocator raises a plain RuntimeError.
    words = ("can't allocate memory", "out of memory", "ALLOC_FAILED", "Cannot allocate memory")
    is_told = isinstance(error, RuntimeError) and any(phrase in str(error) for phrase in words)
    return is_told or isinstance(error, torch.OutOfMemoryError | MemoryError)


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


@dataclass
class ForwardTimer:
    """Adds up the time spent inside a model's forward passes."""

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
