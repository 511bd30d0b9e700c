"""The settings of CAST. Its defaults are the paper's."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from overread.config.regions import RegionSettings
from overread.config.section import Count, Share
from overread.imaging.flat_masks import Mask, dilated
from overread.inference.decoders import PROPOSAL, REFERENCE, Decoder, Factor, Weight


class Cast(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.cast.decode:decode"
    region: Literal["counterfactual", "random", "reference"] = "counterfactual"
    """How the region is chosen."""
    occlusions: Annotated[tuple[Literal["blur", "mean"], ...], Field(min_length=1)] = (
        "blur",
        "mean",
    )
    """The ways of hiding a region."""
    draft_tokens: Count = 32
    """The longest draft answer."""
    area_penalty: Weight = 0.1
    """The penalty on a region's area."""
    variance_penalty: Weight = 0.1
    """The penalty on disagreement between occlusions."""
    min_area: Share = 0.05
    """The chosen region is dilated to this share of the picture."""
    inside: Factor = 0.01
    """Scales attention to the region."""
    outside: Factor = 3
    """Scales attention to the rest of the picture."""
    guidance: Weight = 1.5
    """The weight of the contrast in space. 1 turns it off."""
    current: Factor = 1
    """The weight of this token's scores."""
    previous: Weight = 0.5
    """The weight of the previous token's. 0 turns off the contrast in time."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_occlude(cls, values: dict[str, Any]) -> dict[str, Any]:
        # The usual message would suggest `occlusions`, which is another setting.
        if "occlude" in values:
            raise ValueError("CAST always hides a region in the pixels; remove 'occlude'")
        return values

    @property
    def region_kind(self) -> str:
        return REFERENCE if self.region == "reference" else PROPOSAL

    @property
    def seeded_by(self) -> Literal["item"] | None:
        return "item" if self.region == "random" else None

    @property
    def extra_pictures(self) -> int:
        is_searched = self.region == "counterfactual"
        return RegionSettings().max_regions * len(self.occlusions) * is_searched

    def region_used(self, mask: Mask) -> Mask:
        return dilated(mask, self.min_area)
