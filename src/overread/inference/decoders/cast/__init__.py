"""The settings of CAST. Its defaults are the paper's."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from overread.config.regions import RegionSettings
from overread.config.section import Count, Share
from overread.imaging.flat_masks import Mask, dilated
from overread.inference.decoders import PROPOSAL, REFERENCE, Decoder, Factor, Weight


class Cast(Decoder):
    implementation: ClassVar[str] = "overread.inference.decoders.cast.decode:decode"
    region: Literal["counterfactual", "random", "reference"] = "counterfactual"
    occlusions: Annotated[tuple[Literal["blur", "mean"], ...], Field(min_length=1)] = (
        "blur",
        "mean",
    )
    draft_tokens: Count = 32
    area_penalty: Weight = 0.1
    variance_penalty: Weight = 0.1
    min_area: Share = 0.05
    inside: Factor = 0.01
    outside: Factor = 3
    guidance: Weight = 1.5
    current: Factor = 1
    previous: Weight = 0.5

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
