"""The `[regions]` table of the config: where a decoder's proposed regions come from."""

from typing import Annotated

from pydantic import Field

from overread.config.kubernetes import Pod
from overread.config.section import ConfigPath, Count, Section


class RegionSettings(Section):
    segmenter: str = "facebook/sam-vit-base"
    masks: ConfigPath | None = None
    points_per_side: Annotated[Count, Field(le=64)] = 16
    max_regions: Count = 16
    pod: Pod = Pod()
