"""The settings of DoLa. Its defaults are the paper's."""

from typing import Any, ClassVar

from pydantic import StrictBool

from overread.config.section import NonNegative, Share
from overread.core.errors import UsageError
from overread.inference.decoders import Decoder, Factor, Weight


class Dola(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.dola.decode:decode"
    needs_picture: ClassVar[bool] = False

    layers: tuple[NonNegative, NonNegative] | None = None
    """The range of early layers, without its end. Default: the lower half."""
    alpha: Weight = 1
    """The weight of the early layer."""
    cutoff: Share = 0.1
    """A token needs this share of the best token's probability."""
    repetition_penalty: Factor = 1.2
    """The penalty on tokens that the reply already has."""
    normalise: StrictBool = False
    """Whether to apply the model's last norm to the early layer."""

    def candidates(self, depth: int) -> list[int]:
        """List the early layers to try. Layer n is the state after n layers."""
        low, high = self.layers or (0, max(1, depth // 2))
        if high > depth or not (even := [layer for layer in range(low, high) if layer % 2 == 0]):
            raise UsageError(f"'layers' should span an even layer of the model's {depth}")
        return even

    def check(self, config: Any) -> None:
        self.candidates(config.get_text_config().num_hidden_layers)
