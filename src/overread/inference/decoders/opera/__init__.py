"""The settings of OPERA. Its defaults are the paper's."""

from typing import ClassVar

from overread.config.section import Count, NonNegative
from overread.inference.decoders import Decoder, Factor, Weight


class Opera(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.opera.decode:decode"
    needs_picture: ClassVar[bool] = False

    beams: Count = 5
    """The number of beams."""
    candidates: Count = 5
    """The tokens tried on each beam."""
    scale: Factor = 50
    """Multiplies each attention weight."""
    penalty: Weight = 1e-7
    """The weight of the penalty, on the scale of the authors' code."""
    threshold: Count = 15
    """How often one column may win before a rollback."""
    max_rollbacks: NonNegative = 5
    """The most rollbacks."""

    @property
    def branches(self) -> int:
        return self.beams * self.candidates
