"""The settings of ARCD. Its defaults are the paper's."""

from typing import ClassVar

from overread.inference.decoders import REFERENCE, Decoder, Factor, Weight


class Arcd(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.arcd.decode:decode"
    dimming: Weight = 0.01
    """Scales the region's embeddings in the weakened branch."""
    boost: Factor = 3
    """Scales attention to the region in the other branch."""
    guidance: Weight = 1.5
    """The weight of their contrast."""

    @property
    def region_kind(self) -> str:
        return REFERENCE
