"""The config's table `[regression]`."""

from typing import Annotated

from pydantic import Field

from overread.config.section import Count, Section


class RegressionSettings(Section):
    # With false the verdicts are still kept and printed, but fail no run and send no alert.
    gate: Annotated[bool, Field(strict=True)] = True
    # Those that can fail a run. By default the real models, or the controls if there is none.
    models: tuple[str, ...] = ()
    # A fixed run to compare with, in place of the last one that each model passed.
    baseline: str | None = None
    # A run whose regressions are known and taken as the new baseline.
    accept: str | None = None
    alpha: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    # A rise of a rate by no more than this is tolerated.
    margin: Annotated[float, Field(ge=0, lt=1)] = 0
    min_patients: Annotated[Count, Field(ge=2)] = 10
