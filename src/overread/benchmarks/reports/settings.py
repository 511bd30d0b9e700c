"""The `[reports]` table of the config."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from overread.benchmarks.reports.tables import PARTS
from overread.config.judge import JudgeSettings
from overread.config.section import ConfigPath, Count, Share, one_or_several
from overread.core.errors import suggest


class ReportSettings(JudgeSettings):
    films: Count = 856
    decoding_films: Count = 200
    finding_share: Share = 0.02
    parts: Annotated[tuple[str, ...], Field(min_length=1)] = PARTS
    targeted_findings: Count = 2
    max_tokens: Count = 256
    blank: Literal["skip", "absent"] = "skip"
    age_split_years: Count = 60
    labeller: ConfigPath | None = None

    _one_or_several = field_validator("parts", mode="before")(one_or_several)

    @field_validator("parts")
    @classmethod
    def _known_parts(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in (name for name in names if name not in PARTS):
            raise ValueError(f"'{name}' is unknown; {suggest(name, PARTS)}")
        return tuple(name for name in PARTS if name in names)
