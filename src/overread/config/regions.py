"""Declare the config's `[regions]` table, which says where a decoder's regions come from."""

from typing import Annotated

from pydantic import Field

from overread.config.kubernetes import Pod
from overread.config.section import ConfigPath, Count, Section


class RegionSettings(Section):
    segmenter: str = "facebook/sam-vit-base"
    """The segmenter's Hub name or folder. Only SAM is tested; SAM 2 and 3 need torchvision."""
    masks: ConfigPath | None = None
    """Replaces SAM: a subfolder of masks for each film id or `view_id`, ranked by name."""
    points_per_side: Annotated[Count, Field(le=64)] = 16
    """The side of the segmenter's grid of prompts."""
    max_regions: Count = 16
    """The most proposals kept for a view."""
    pod: Pod = Pod()
    """The segmenter's pod."""
