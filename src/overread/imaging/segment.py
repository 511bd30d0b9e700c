"""A named region, as the voxels of some grid whose centres lie in it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from overread.imaging.volume import Array

# Whether to read the region of this name.
Wanted = Callable[[str], bool]


@dataclass(frozen=True)
class Segment:
    name: str
    label: int
    indices: Array
    # The share of what was drawn that lies within the grid; None if nothing was drawn.
    covered: float | None

    @classmethod
    def empty(cls, name: str, label: int) -> "Segment":
        return cls(name, label, np.empty((0, 3), dtype=int), None)
