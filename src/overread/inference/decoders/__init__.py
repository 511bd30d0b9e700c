"""Decoders reach inside a model to change how it chooses tokens. Their settings need no torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from overread.config.section import Section
from overread.core.errors import UsageError, choices
from overread.core.questions import Question, Unsupported
from overread.core.registry import DECODERS
from overread.imaging.flat_masks import Mask

PROPOSAL, REFERENCE = "proposal", "reference"
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Factor = Annotated[float, Field(gt=0, allow_inf_nan=False)]
# In these families the visual tokens are known to lie in reading order, tile by tile.
FAMILIES = (
    *("idefics3", "smolvlm", "llava", "gemma3", "internvl"),
    *("qwen2_vl", "qwen2_5_vl", "qwen3_vl"),
)


class Decoder(Section):
    """A `[models.NAME.decoders.NAME]` table. Its fields are part of each request's id."""

    # `module:function`, where `function(context, settings, inputs)` returns a DecoderOutput for
    # each DecoderInput. It is imported, with torch, only where a model is loaded.
    implementation: ClassVar[str]
    needs_picture: ClassVar[bool] = True

    method: str
    """The decoder, if the table has a name of its own."""

    @property
    def region_kind(self) -> str | None:
        """The kind of region that it works with: `proposal`, `reference` or none."""
        return None

    @property
    def seeded_by(self) -> Literal["item", "picture"] | None:
        """Whether each item or each picture gets a seed, if the decoder draws random numbers."""
        return None

    @property
    def branches(self) -> int:
        """How many sequences it runs for each reply. A dry run estimates time from this."""
        return 2

    @property
    def extra_pictures(self) -> int:
        """How many pictures it encodes for each view, beside the view's own."""
        return 0

    def supports(self, request: Question) -> bool | Unsupported:
        """Say whether the request has the picture and the region that this decoder needs."""
        if self.needs_picture and not request.shows_view:
            return Unsupported("the decoder needs a picture")
        if self.region_kind and not request.regions:
            return Unsupported(f"the view has no {self.region_kind} region")
        return True

    def as_requested(self) -> dict[str, Any]:
        """Return the settings that go into a request's id."""
        return self.model_dump(mode="json")

    def region_used(self, mask: Mask) -> Mask:
        """Return the part of the picture that it steers by, given the region that it chose."""
        return mask

    def check(self, config: Any) -> None:
        """Raise UsageError if it cannot work on a model with this `transformers` config."""


def parse_decoder(name: str, values: dict[str, Any]) -> Decoder:
    """Read a decoder's table. A registered name needs no `method`."""
    method = str(values.get("method", name))
    try:
        if method not in (known := DECODERS.names()):
            raise UsageError(f"unknown method '{method}'; as 'method', {choices(method, known)}")
        if name in known and method != name:
            raise UsageError(f"that name belongs to another method than '{method}'; rename it")
        decoder: Decoder = DECODERS.load(method).parse({**values, "method": method}, Path())
    except UsageError as error:
        raise UsageError(f"decoders.{name}: {error}") from None
    return decoder


def check_support(config: Any, decoders: Mapping[str, Decoder]) -> None:
    """Raise UsageError unless a model with this `transformers` config can take these decoders."""
    text = config.get_text_config()
    kinds = set(getattr(text, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    for name, method in decoders.items():
        cure = f"remove '{name}' from 'decodings'"
        if kinds:
            raise UsageError(f"its {min(kinds)} layers take no attention mask; {cure}")
        if method.region_kind and config.model_type not in FAMILIES:
            raise UsageError(
                f"a region cannot be mapped to the tokens of a {config.model_type} model, only of"
                f" {', '.join(FAMILIES)}; {cure}"
            )
        method.check(config)
