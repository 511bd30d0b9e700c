"""All that the launcher asks of Airflow's own code. Import it only after `Home.prepare`."""

import os
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import airflow
from airflow.api.common.trigger_dag import trigger_dag
from airflow.models import DagModel, DagRun, Pool
from airflow.models.errors import ParseImportError
from airflow.utils import db
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState, State, TaskInstanceState
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import select

from overread.config.kubernetes import Cluster
from overread.core.errors import OverreadError
from overread.operators.deployment import ATTENDED_VARIABLE


def prepare_database(folder: Path, cluster: Cluster | None) -> list[str]:
    """Migrate if need be, and fail the runs that a dead process left. Needs the project's lock.

    It returns `DAG_ID/DAG_RUN_ID` for each of those runs.
    """
    marker = folder / "airflow" / f"migrated-{airflow.__version__}"
    if not marker.exists() or not marker.with_name("airflow.db").exists():
        if not list(marker.parent.glob("migrated-*")):
            db.resetdb()  # a first migration may have been cut short
        db.upgradedb()
        marker.touch()
    if cluster:
        # A deferred task holds its GPUs, so it must hold its slots.
        Pool.create_or_update_pool(
            cluster.gpu_pool, cluster.max_gpus, "GPUs", include_deferred=True
        )
    abandoned = []
    with create_session() as session:
        for state in (DagRunState.RUNNING, DagRunState.QUEUED):
            for run in DagRun.find(state=state, session=session):
                for task in run.get_task_instances(state=State.unfinished, session=session):
                    task.set_state(TaskInstanceState.FAILED, session=session)
                run.set_state(DagRunState.FAILED)
                abandoned.append(f"{run.dag_id}/{run.run_id}")
    return abandoned


def execute(dag_id: str, conf: dict[str, Any]) -> None:
    """Run the DAG in this process."""
    os.environ[ATTENDED_VARIABLE] = "1"
    import_module(f"overread.dags.{dag_id}").dag.test(run_conf=conf)


def is_parsed_since(moment: datetime) -> bool:
    """Raises if a DAG file has failed to import since then."""
    with create_session() as session:
        failed = select(ParseImportError).where(ParseImportError.timestamp >= moment)
        for row in session.scalars(failed):
            cause = (row.stacktrace or "").strip().rpartition("\n")[2]
            raise OverreadError(f"Airflow cannot import {row.filename}: {cause}")
    model = DagModel.get_current("overread_nightly")
    return bool(model and model.last_parsed_time and model.last_parsed_time >= moment)


def is_paused(dag_id: str) -> bool:
    model = DagModel.get_current(dag_id)
    return bool(model and model.is_paused)


def trigger(dag_id: str, conf: dict[str, Any]) -> None:
    trigger_dag(dag_id, triggered_by=DagRunTriggeredByType.CLI, run_id=conf["run_id"], conf=conf)


def is_unfinished(dag_id: str, run_id: str) -> bool:
    runs = DagRun.find(dag_id=dag_id, run_id=run_id)
    return any(run.state not in State.finished_dr_states for run in runs)
