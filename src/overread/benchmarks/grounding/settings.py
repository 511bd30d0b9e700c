"""Declare the config's `[grounding]` table."""

from typing import Literal

from pydantic import Field, StrictBool, field_validator

from overread.benchmarks.grounding.conventions import CONVENTIONS, REGIONS
from overread.config.section import Count, Section
from overread.core.errors import choices


class GroundingSettings(Section):
    conventions: dict[str, str] = Field(default_factory=dict)
    """How each model writes a place, by the model's name. Default: its family's, or `regions`."""
    ask_for: Literal["box", "point"] = "box"
    """What a model that writes coordinates is asked for."""
    max_findings: Count = 500
    """The most present findings of a source, as a seeded sample. As many absent ones are asked."""
    blind: StrictBool = True
    """Whether each finding is also asked without the picture."""
    max_tokens: Count = 96
    """The longest answer."""

    @field_validator("conventions")
    @classmethod
    def _are_known(cls, conventions: dict[str, str]) -> dict[str, str]:
        known = [*CONVENTIONS, REGIONS]
        for name in (name for name in conventions.values() if name not in known):
            raise ValueError(f"unknown convention '{name}'; {choices(name, known)}")
        return conventions
