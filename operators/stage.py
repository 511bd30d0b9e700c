"""One part of one stage as a task."""

from typing import Any

from airflow.sdk import BaseOperator, Context

from overread.operators.failures import reporting
from overread.stages import run_stage


class StageOperator(BaseOperator):
    """Runs the stage that the task's id names. XCom gets the keys of its shards, never rows."""

    template_fields = ("run_reference", "part")

    def __init__(self, *, run_reference: Any, part: str = "all", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.run_reference = run_reference
        self.part = part

    def execute(self, context: Context) -> dict[str, list[str]]:
        from overread.stages.run import Run

        with reporting(self.run_reference["run_id"], self.task_id):
            return run_stage(Run.open(**self.run_reference), self.task_id, self.part)

    def on_kill(self) -> None:
        # Airflow calls this on SIGTERM and does nothing more. Unwinding saves the answers so far.
        raise KeyboardInterrupt
