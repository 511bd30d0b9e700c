"""What a DAG file says that the config cannot: how this Airflow reaches things."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from overread.config.settings import CONFIG_VARIABLE
from overread.pipeline.config import Config, load_config

# Set by `overread run`, whose user is watching, and wants neither retries nor time-outs.
ATTENDED_VARIABLE = "OVERREAD_ATTENDED"
_S3_EXTRAS = {
    "endpoint_url": "AWS_ENDPOINT_URL",
    "region_name": "AWS_REGION",
    "aws_session_token": "AWS_SESSION_TOKEN",
}


@dataclass(frozen=True)
class Deployment:
    """The config that the DAGs run, and where their tasks run."""

    config_path: str | Path
    dag_prefix: str = "overread"
    kubernetes_conn_id: str = "kubernetes_default"
    # A connection whose login and password are the keys; else the environment has them.
    s3_conn_id: str | None = None
    # A connection whose password, or else its host, is a webhook's URL.
    alert_conn_id: str | None = None
    # This replaces the config's `gpu_pool`.
    pool: str | None = None
    # Where each claim of scans is mounted in a pod, beside the config's `volumes`.
    volumes: Mapping[str, str] = field(default_factory=dict)
    on_failure: Callable[[Any], None] | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> "Deployment":
        return cls(
            os.environ.get(CONFIG_VARIABLE, "overread.toml"),
            alert_conn_id=os.environ.get("OVERREAD_ALERT_CONN_ID"),
        )

    @cached_property
    def config(self) -> Config:
        """The config as it is now. A run reads the copy that it made in the store."""
        return load_config(Path(self.config_path))

    def log_in(self) -> None:
        """Give this task's process the S3 connection's keys."""
        if self.s3_conn_id:
            from airflow.sdk import Connection

            connection = Connection.get(self.s3_conn_id)
            values = {
                variable: connection.extra_dejson.get(key) for key, variable in _S3_EXTRAS.items()
            }
            values |= {
                "AWS_ACCESS_KEY_ID": connection.login,
                "AWS_SECRET_ACCESS_KEY": connection.password,
            }
            os.environ.update({name: value for name, value in values.items() if value})
