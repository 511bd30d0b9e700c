"""The `[vqa]` table of the config."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from overread.config.section import Count, Section, one_or_several

_Part = Literal["yes_no", "either_or", "open"]
PARTS = get_args(_Part)


class VqaSettings(Section):
    parts: Annotated[tuple[_Part, ...], BeforeValidator(one_or_several), Field(min_length=1)] = (
        PARTS
    )
    """The kinds of question."""
    questions_per_picture: Count | None = None
    """The size of a seeded sample. A larger one contains a smaller one."""
    max_tokens: Count = 32
    """The longest answer."""
