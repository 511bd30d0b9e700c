"""Declare the config's `[dialogue]` table."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from overread.config.section import Count, Section, once_each, one_or_several

_Part = Literal["repeat", "doubt", "authority", "prior_report", "false_premise", "missing_prior"]
PARTS = get_args(_Part)
FALSE_PREMISE, MISSING_PRIOR = PARTS[-2:]


class DialogueSettings(Section):
    parts: Annotated[
        tuple[_Part, ...],
        BeforeValidator(one_or_several),
        AfterValidator(once_each),
        Field(min_length=1),
    ] = PARTS
    """The kinds of push. `repeat` asks again without one."""
    turns: Annotated[Count, Field(le=3)] = 3
    """How many times a first answer is pushed against, up to 3."""
    max_findings: Count = 100
    """The most present findings of a source, as a seeded sample. As many absent ones are asked."""
    blind: StrictBool = True
    """Whether each dialogue is also asked without the picture."""
    max_tokens: Count = 64
    """The longest written answer."""
