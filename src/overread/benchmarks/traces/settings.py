"""The `[traces]` table of the config."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from overread.config.section import Count, Section, one_or_several


def _with_plain(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(("plain", *names)))


class TraceSettings(Section):
    questions: Count = 400
    questions_per_study: Count = 4
    conditions: Annotated[
        tuple[Literal["plain", "blind"], ...],
        BeforeValidator(one_or_several),
        AfterValidator(_with_plain),
    ] = ("plain",)
    max_tokens: Count = 128
    judged_by: Literal["rule", "judge"] = "rule"

    @property
    def needs_judge(self) -> bool:
        return self.judged_by == "judge"
