"""The first, narrower shape of a benchmark, which writes only statements. It is still run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from overread.benchmarks.context import BuildContext
from overread.core.facts import Study
from overread.core.tables import Row


@dataclass(frozen=True)
class Items:
    """One study's rows of `statements`, of `views` before rendering, and of `chains`."""

    statements: list[Row]
    views: list[Row]
    chains: list[Row] = field(default_factory=list)
    tables: Mapping[str, list[Row]] = field(default_factory=dict)


@dataclass(frozen=True)
class Built:
    claim_counts: list[Row]
    items_of: Callable[[Study], Items]


class Benchmark(Protocol):
    def build(self, studies: Sequence[Study], brief: BuildContext) -> Built:
        """Decide what to ask of all the studies of one source."""

    def grade(self, answered: pa.Table) -> pa.Array:
        """The outcome of each `ok` response to its statements, from `p_true` and `is_true`."""
