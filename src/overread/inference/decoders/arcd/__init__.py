"""The settings of ARCD. Its defaults are the paper's."""

from typing import ClassVar

from overread.inference.decoders import REFERENCE, Decoder, Factor, Weight


class Arcd(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.arcd.decode:decode"
    dimming: Weight = 0.01
    boost: Factor = 3
    guidance: Weight = 1.5

    @property
    def region_kind(self) -> str:
        return REFERENCE
