"""Declare the keys that name a benchmark's judge, which is a model that grades free text."""

from typing import Any

from overread.config.section import Count, Section


class JudgeSettings(Section):
    judge: dict[str, Any] | str | None = None
    """The model that grades free text: its own table, or a name under `[models]`."""
    judge_max_tokens: Count = 400
    """The judge's longest reply."""
