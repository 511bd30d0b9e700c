"""The Airflow DAG `overread_maintenance`, for the config in `OVERREAD_CONFIG`."""

from overread.dags.wiring import maintenance
from overread.operators.deployment import Deployment

dag = maintenance(Deployment.from_environment())
