"""The keys by which a benchmark's table names the judge, a model that grades free text."""

from typing import Any

from overread.config.section import Count, Section


class JudgeSettings(Section):
    # A model table of its own, or the name of one under [models].
    judge: dict[str, Any] | str | None = None
    judge_max_tokens: Count = 400
