"""The links from a task to its run's Data Docs and results."""

import os
from typing import Any
from urllib.parse import quote

from airflow.configuration import conf
from airflow.sdk import BaseOperatorLink, Context
from airflow.sdk.execution_time.xcom import XCom

from overread.config.settings import CONFIG_VARIABLE, Settings
from overread.operators.stage import StageOperator

DATA_DOCS_KEY, RESULTS_KEY = "data_docs", "results"


class DataDocsLink(BaseOperatorLink):
    name = "Data Docs"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return str(XCom.get_value(ti_key=ti_key, key=DATA_DOCS_KEY) or "")


class ResultsLink(BaseOperatorLink):
    name = "Results"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return str(XCom.get_value(ti_key=ti_key, key=RESULTS_KEY) or "")


class GateOperator(StageOperator):
    """The stage `validate`. Its link is set first, so that a failed gate has one."""

    operator_extra_links = (DataDocsLink(),)

    def work(self, context: Context, store_location: str, run_id: str) -> None:
        from overread.pipeline.run import Run

        push_link(
            context, self.deployment.config.settings, Run.open(store_location, run_id).data_docs
        )
        super().work(context, store_location, run_id)


def push_link(context: Context, settings: Settings, key: str) -> None:
    context["ti"].xcom_push(DATA_DOCS_KEY, _address(settings, key))


def viewer_address(path: str) -> str:
    return f"{(conf.get('api', 'base_url', fallback='') or '').rstrip('/')}/overread/{path}"


def _address(settings: Settings, key: str) -> str:
    if settings.store_web_url:
        return f"{settings.store_web_url.rstrip('/')}/{key}"
    # Airflow shows no `file:` link, so the viewer serves them wherever it knows the config.
    if CONFIG_VARIABLE in os.environ or not settings.store.startswith("s3://"):
        return viewer_address(key)
    from overread.store.s3 import split_location

    bucket, prefix = split_location(settings.store)
    return f"{bucket.server}/{quote('/'.join(filter(None, (bucket.name, prefix, key))))}"
