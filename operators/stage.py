"""One part of one stage, in the task's own process."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import Context

from overread.operators.base import RunOperator


class StageOperator(RunOperator):
    template_fields: Sequence[str] = ("run_reference", "part")

    def __init__(self, *, stage: str, part: str = "all", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stage = stage
        self.part = part

    def work(self, context: Context, store_location: str, run_id: str) -> None:
        from overread.pipeline.attempt import attempt

        attempt(store_location, run_id, self.stage, self.part)

    def on_kill(self) -> None:
        # Airflow calls this on SIGTERM and does nothing more. Unwinding saves the answers so far.
        raise KeyboardInterrupt
