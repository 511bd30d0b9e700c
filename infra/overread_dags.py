"""Overread's DAGs, for an Airflow that you already have. Copy this file into its DAGs folder."""

from overread.dags.wiring import evaluate, finetune, maintenance, nightly
from overread.operators.deployment import Deployment

deployment = Deployment(
    config_path="/opt/airflow/overread/overread.toml",
    dag_prefix="overread",
    kubernetes_conn_id="kubernetes_default",
    s3_conn_id="overread_s3",
    alert_conn_id=None,
    pool="overread_gpus",
    # Each claim of scans, and where the pods mount it.
    volumes={"overread-scans": "/scans"},
)
nightly_dag, evaluate_dag = nightly(deployment), evaluate(deployment)
finetune_dag, maintenance_dag = finetune(deployment), maintenance(deployment)
