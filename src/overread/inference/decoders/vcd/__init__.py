"""The settings of VCD. Its defaults are the paper's."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from overread.config.section import NonNegative, Share
from overread.inference.decoders import Decoder, Weight


class Vcd(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.vcd.decode:decode"
    alpha: Weight = 1
    """The weight of the noisy picture."""
    cutoff: Share = 0.1
    """A token needs this share of the best token's probability."""
    noise_step: Annotated[NonNegative, Field(lt=1000)] = 500
    """The diffusion step of the noise."""

    @property
    def seeded_by(self) -> Literal["picture"]:
        return "picture"

    @property
    def extra_pictures(self) -> int:
        return 1
