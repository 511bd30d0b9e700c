"""The nightly DAG's last task. `publish` has made the comparison, so this only reads a few rows."""

import logging

from airflow.sdk import Context

from overread.operators.base import RunOperator
from overread.operators.finish import send

log = logging.getLogger(__name__)


class RegressionOperator(RunOperator):
    """Fails if a model has got worse, and sends a message if that could not be told."""

    def work(self, context: Context, store_location: str, run_id: str) -> None:
        from overread.pipeline.finish import check_regressions, unchecked, verdicts_of
        from overread.store import open_store

        store = open_store(store_location)
        for row in verdicts_of(store, run_id):
            names = ("model", "decoding", "benchmark", "verdict", "reason")
            log.info("%s", {name: row[name] for name in names})
        check_regressions(store, run_id)
        if doubts := unchecked(store, run_id):
            send(self.deployment, f"{self.dag_id}: run {run_id} is published, but {doubts}")
