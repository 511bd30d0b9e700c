"""The tasks that start a run and say what its stages are mapped over."""

from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, Context

from overread.config import load_config
from overread.operators.failures import reporting


class PlanOperator(BaseOperator):
    """Pins the config, the studies and the models. Returns where later tasks find the run."""

    def __init__(self, *, config_path: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config_path = config_path

    def execute(self, context: Context) -> dict[str, str]:
        from overread.stages.plan import plan
        from overread.stages.run import check_run_id, new_run_id

        # `overread run` chooses the id, so that it can follow the run's progress.
        conf = context["dag_run"].conf or {}
        run_id = check_run_id(str(conf.get("run_id") or new_run_id()))
        with reporting(run_id, self.task_id):
            config = load_config(Path(self.config_path))
            plan(config, run_id, conf.get("frozen"))
        return {"store_location": config.settings.store, "run_id": run_id}


class PartsOperator(BaseOperator):
    """Lists the plan's `shards`, `sources` or `models`, as named by the task's id."""

    template_fields = ("run_reference",)

    def __init__(self, *, run_reference: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.run_reference = run_reference

    def execute(self, context: Context) -> list[str]:
        from overread.stages.run import Run

        return sorted(getattr(Run.open(**self.run_reference).plan, self.task_id))
