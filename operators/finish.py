"""The last tasks, which decide whether a DAG run succeeds, and the alert."""

import json
import logging
import urllib.request
from typing import TYPE_CHECKING, Any

from airflow.sdk import Connection, Context

from overread.core.errors import OverreadError
from overread.operators.data_docs import DataDocsLink, push_link
from overread.operators.deployment import Deployment
from overread.operators.failures import AirflowFailException
from overread.operators.stage import RunOperator

if TYPE_CHECKING:
    from overread.store import Store


log = logging.getLogger(__name__)


class FinishOperator(RunOperator):
    """Fails unless the run was published with every model in it."""

    operator_extra_links = (DataDocsLink(),)

    def execute(self, context: Context) -> Any:
        if not self.run_reference:
            raise AirflowFailException("the run did not start; see the log of the task 'start'")
        return super().execute(context)

    def work(self, context: Context, store_location: str, run_id: str) -> None:
        from overread.pipeline.failures import for_logs
        from overread.pipeline.finish import record_ending
        from overread.pipeline.run import Run
        from overread.store import open_store

        store = open_store(store_location)
        if store.blobs.stamp(f"runs/{run_id}/plan.json"):
            key = Run.open(store_location, run_id).data_docs
            if store.blobs.stamp(key):
                push_link(context, self.deployment.config.settings, key)
        record_ending(store, run_id)
        try:
            self.conclude(store, run_id)
        except OverreadError as error:
            raise for_logs(error, store, run_id, self.task_id) from None

    def conclude(self, store: "Store", run_id: str) -> None:
        from overread.pipeline.finish import check_outcome

        check_outcome(store, run_id)
        for row in store.read(
            "pooled_rates", store.manifest(run_id).tables["pooled_rates"]
        ).to_pylist():
            names = ("model", "decoding", "benchmark", "condition")
            figures = ("hallucination_rate", "ci_low", "ci_high", "miss_rate")
            log.info("%s", {name: row[name] for name in (*names, *figures)})
        log.info("Its tables: overread sql --run %s QUERY", run_id)


class TrainedOperator(FinishOperator):
    """Fails unless the run's adapter is in the store."""

    def conclude(self, store: "Store", run_id: str) -> None:
        from overread.pipeline.finish import trained

        record = trained(store, run_id)
        log.info('Name it in a model\'s table with adapter = "store:%s"', record["name"])


def alert(deployment: Deployment, context: Context) -> None:
    """Report a failed task. Only a DAG's last tasks call this, so a run sends one message."""
    dag_run, cause = context["dag_run"], context.get("exception")
    is_ours = isinstance(cause, OverreadError | AirflowFailException)
    why = cause if is_ours else "see its log"
    send(deployment, f"{dag_run.dag_id} {dag_run.run_id} failed: {why}")
    if deployment.on_failure:
        deployment.on_failure(context)


def send(deployment: Deployment, text: str) -> None:
    log.error("%s", text)
    if deployment.alert_conn_id:
        connection = Connection.get(deployment.alert_conn_id)
        # Slack's, Mattermost's and Google Chat's webhooks all take this. A URL that is itself a
        # secret goes in the password, which Airflow masks.
        request = urllib.request.Request(
            connection.password or connection.host or "",
            json.dumps({"text": text}).encode(),
            {"Content-Type": "application/json"},
        )
        try:
            urllib.request.urlopen(request, timeout=30).close()
        except OSError as error:
            log.error("The alert was not delivered: %s", type(error).__name__)


class RegressionOperator(RunOperator):
    """Fails if a model has got worse, and sends a message if that could not be checked.

    `publish` has made the comparison, so this only reads a few rows.
    """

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
