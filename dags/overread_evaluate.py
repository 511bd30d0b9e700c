"""The Airflow DAG `overread_evaluate`, for the config in `OVERREAD_CONFIG`."""

from overread.dags.wiring import evaluate
from overread.operators.deployment import Deployment

dag = evaluate(Deployment.from_environment())
