"""Parallelism inside a stage. Decoders and NumPy release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")
# Each worker can hold a whole-body scan.
_MAX_WORKERS = 4


def parallel_map(function: Callable[[_In], _Out], values: Sequence[_In]) -> Iterator[_Out]:
    """Results in the order of `values`."""
    pool = ThreadPoolExecutor(min(_MAX_WORKERS, os.cpu_count() or 1))
    try:
        yield from pool.map(function, values)
    finally:
        pool.shutdown(cancel_futures=True)
