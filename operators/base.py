"""What every task of a run has."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context

from overread.operators.deployment import Deployment
from overread.operators.failures import reporting


class RunOperator(BaseOperator):
    """`run_reference` is what the task `start` returned. XCom never carries more than names."""

    template_fields: Sequence[str] = ("run_reference",)

    def __init__(self, *, deployment: Deployment, run_reference: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deployment = deployment
        self.run_reference = run_reference

    def execute(self, context: Context) -> Any:
        with reporting(self.run_reference["run_id"], self.task_id):
            self.deployment.log_in()
            return self.work(context, **self.run_reference)

    def work(self, context: Context, store_location: str, run_id: str) -> Any:
        raise NotImplementedError
