"""A benchmark builds items from facts and grades the answers. It never sees a source's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from overread.facts import Study
from overread.tables import Row


@dataclass(frozen=True)
class Items:
    """What is asked of one study: rows of `statements`, and of `views` before rendering."""

    statements: list[Row]
    views: list[Row]


@dataclass(frozen=True)
class Built:
    coverage: list[Row]
    # A function, so that only one shard's rows are in memory at a time.
    items_of: Callable[[Study], Items]


class Benchmark(Protocol):
    def build(self, studies: Sequence[Study], seed: int) -> Built:
        """Decide what to ask of all the studies of one source."""

    def grade(self, answered: pa.Table) -> pa.Array:
        """The outcome of each response with status `ok`, from its `p_true` and `is_true`."""
