"""The `[finetune]` table of the config."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from overread.config.kubernetes import Pod
from overread.config.section import Count, Section, one_or_several

# The keys that, with the base model and the examples, decide the weights.
_RECIPE = {"supervision", "batch_size", "learning_rate", "rank"}


class FinetuneSettings(Section):
    model: str | None = None
    supervision: Literal["trace", "answer"] = "trace"
    sources: Annotated[tuple[str, ...], BeforeValidator(one_or_several)] = ()
    limit: Count | None = None
    held_out_share: Annotated[float, Field(ge=0, lt=1)] = 0.2
    questions: Count = 4000
    epochs: Annotated[float, Field(gt=0, le=1000)] = 2
    steps: Count | None = None
    batch_size: Count = 4
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 5e-4
    rank: Count = 16
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120
    pod: Pod | None = None

    def steps_for(self, n_examples: int) -> int:
        return self.steps or math.ceil(self.epochs * n_examples / self.batch_size)

    def recipe(self, n_examples: int) -> dict[str, object]:
        return {**self.model_dump(include=_RECIPE), "steps": self.steps_for(n_examples)}
