"""The settings of OPERA. Its defaults are the paper's."""

from typing import ClassVar

from overread.config.section import Count, NonNegative
from overread.inference.decoders import Decoder, Factor, Weight


class Opera(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.opera.decode:decode"
    needs_picture: ClassVar[bool] = False

    beams: Count = 5
    candidates: Count = 5
    scale: Factor = 50
    penalty: Weight = 1e-7
    threshold: Count = 15
    max_rollbacks: NonNegative = 5

    @property
    def branches(self) -> int:
        return self.beams * self.candidates
