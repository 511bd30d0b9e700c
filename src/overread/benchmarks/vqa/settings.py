"""Declare the config's `[vqa]` table."""

import re
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, StrictBool, field_validator

from overread.config.judge import JudgeSettings
from overread.config.section import Count, one_or_several

_Part = Literal["yes_no", "either_or", "multiple_choice", "open"]
PARTS = get_args(_Part)
SLOT = re.compile(r"\{(question|instruction)\}")


class VqaSettings(JudgeSettings):
    parts: Annotated[tuple[_Part, ...], BeforeValidator(one_or_several), Field(min_length=1)] = (
        PARTS
    )
    """The kinds of question."""
    questions_per_picture: Count | None = None
    """How many of each picture's questions to sample. A larger sample contains a smaller one."""
    max_tokens: Count = 32
    """The longest answer."""
    prompt: str = "{question}\n{instruction}"
    """The prompt, from `{question}`, which lists any options, and its part's `{instruction}`."""
    rotate: StrictBool = True
    """Whether a multiple-choice question is also asked with its options in every rotation."""
    blind: Annotated[tuple[_Part, ...], BeforeValidator(one_or_several)] = ("multiple_choice",)
    """The kinds of question that are also asked without the picture."""
    judge_open: Literal["never", "words", "picture"] = "never"
    """Whether the judge grades open answers too: by their words, or also seeing the picture."""

    @field_validator("prompt")
    @classmethod
    def _asks_the_question(cls, prompt: str) -> str:
        if prompt.count("{question}") != 1 or re.search(r"\{\w+\}", SLOT.sub("", prompt)):
            raise ValueError("should hold {question} once, and no other slot but {instruction}")
        return prompt

    @property
    def needs_judge(self) -> bool:
        return self.judge_open != "never"

    @property
    def uses_judge(self) -> bool:
        return self.needs_judge

    @property
    def shows_judge_pictures(self) -> bool:
        return self.judge_open == "picture"
