"""The decoder `blank-contrast`: it favours the tokens that a black picture makes less likely."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from PIL import Image
from pydantic import NonNegativeFloat

from overread.inference.decoders import Decoder

if TYPE_CHECKING:
    from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput


class BlankContrast(Decoder):
    implementation: ClassVar[str] = f"{__name__}:decode"

    # At 1 it is greedy decoding.
    guidance: NonNegativeFloat = 1.5


def decode(
    context: "DecoderContext", settings: BlankContrast, requests: Sequence["DecoderInput"]
) -> list["DecoderOutput"]:
    # This imports torch, which reading a config must not need.
    from overread.inference.decoders.contrast import TokenScores, follow, guided

    def contrast(logits: Any, tokens: Sequence[int]) -> TokenScores:
        return TokenScores(guided(logits[0], logits[1], settings.guidance))

    black = [Image.new(picture.mode, picture.size) for picture in context.pictures]
    (blank,) = next(context.showing([lambda: black]))
    return follow(context, [context.plain, blank], requests, lambda: contrast)
