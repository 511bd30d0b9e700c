"""`overread gc` as a task."""

from typing import Any

from airflow.sdk import BaseOperator, Context

from overread.core.progress import say
from overread.operators.deployment import Deployment


class GarbageOperator(BaseOperator):
    def __init__(self, *, deployment: Deployment, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deployment = deployment

    def execute(self, context: Context) -> str:
        say("Looking for what no kept run needs.")
        say(outcome := self._collect(is_dry_run=context["params"]["dry_run"]))
        return outcome

    def _collect(self, *, is_dry_run: bool) -> str:
        from overread.pipeline.gc import amount, collect, find_garbage
        from overread.store import open_store

        self.deployment.log_in()
        settings = self.deployment.config.settings
        store = open_store(settings.store)
        if store.latest_run_id() is None:
            return "No run is published yet."
        runs, size = settings.keep_runs, settings.feature_cache_gb
        if is_dry_run:
            return f"Would delete {amount(find_garbage(store, runs, feature_cache_gb=size))}."
        return str(collect(store, runs, feature_cache_gb=size))
