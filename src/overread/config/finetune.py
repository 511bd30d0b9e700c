"""Declare the config's `[finetune]` table."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from overread.config.kubernetes import Pod
from overread.config.section import Count, Section, one_or_several

# The keys that, with the base model and the examples, decide the weights.
_RECIPE = {"supervision", "batch_size", "learning_rate", "rank"}


class FinetuneSettings(Section):
    model: str | None = None
    """The model to train: a `transformers` one without an adapter. Default: the first such."""
    supervision: Literal["trace", "answer", "verdict"] = "trace"
    """What is taught: whole traces, only their answers, or verdicts on `steps` statements."""
    sources: Annotated[tuple[str, ...], BeforeValidator(one_or_several)] = ()
    """The sources whose `train` split is used. Default: all that give traces."""
    limit: Count | None = None
    """The most studies from each source."""
    held_out_share: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The share of patients kept for scoring, in a source with no splits."""
    questions: Count = 4000
    """The most questions from each source, for `trace` and `answer`."""
    epochs: Annotated[float, Field(gt=0, le=1000)] = 2
    """How many passes to make over the examples."""
    steps: Count | None = None
    """Optimiser steps, in place of `epochs`."""
    batch_size: Count = 4
    """Examples in a step. With `verdict`, an example is a view with all its statements."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 5e-4
    """AdamW's peak rate, with a 5% warm-up and a linear fall."""
    rank: Count = 16
    """LoRA's rank."""
    layers: Count | None = None
    """How many of the language model's top layers are adapted. Default: all."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 120
    """How often training saves its state in the store."""
    pod: Pod | None = None
    """The training pod. Default: the model's."""

    def steps_for(self, n_examples: int) -> int:
        return self.steps or math.ceil(self.epochs * n_examples / self.batch_size)

    def recipe(self, n_examples: int) -> dict[str, object]:
        values = self.model_dump(include={*_RECIPE, "layers"}, exclude_none=True)
        return {**values, "steps": self.steps_for(n_examples)}
