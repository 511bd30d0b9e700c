"""Declare the config's `[traces]` table."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, StrictBool

from overread.config.section import Count, Section, one_or_several


def _with_plain(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(("plain", *names)))


class TraceSettings(Section):
    questions: Count = 400
    """The most questions from each source."""
    questions_per_study: Count = 4
    """The most questions from one study."""
    conditions: Annotated[
        tuple[Literal["plain", "blind"], ...],
        BeforeValidator(one_or_several),
        AfterValidator(_with_plain),
    ] = ("plain",)
    """`blind` asks each question again without the picture."""
    max_tokens: Count = 128
    """The longest section."""
    judged_by: Literal["rule", "judge"] = "rule"
    """`judge` sends Overread's own questions to the judge too."""
    source_questions: StrictBool = False
    """Also asks a VQA set's questions. They have no gold sections, so nothing is replaced."""
    shows_judge_pictures: StrictBool = False
    """Lets the judge check the visual sections of a VQA set's questions against the picture."""

    @property
    def needs_judge(self) -> bool:
        return self.judged_by == "judge" or self.shows_judge_pictures
