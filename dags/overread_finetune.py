"""The Airflow DAG `overread_finetune`, for the config in `OVERREAD_CONFIG`."""

from overread.dags.wiring import finetune
from overread.operators.deployment import Deployment

dag = finetune(Deployment.from_environment())
