"""The Airflow DAG `overread_nightly`, for the config in `OVERREAD_CONFIG`."""

from overread.dags.wiring import nightly
from overread.operators.deployment import Deployment

dag = nightly(Deployment.from_environment())
