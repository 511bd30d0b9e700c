"""The `[vqa]` table of the config."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from overread.section import Count, Section, one_or_several

_Parts = tuple[Literal["yes_no", "either_or", "open"], ...]


class VqaSettings(Section):
    parts: Annotated[
        _Parts,
        BeforeValidator(one_or_several),
        Field(min_length=1),
    ] = ("yes_no", "either_or", "open")
    questions_per_picture: Count | None = None
    max_tokens: Count = 32
