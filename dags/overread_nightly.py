"""Scans in, hallucination-rate and severity tables out, for the config in `OVERREAD_CONFIG`."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, chain

from overread.config import CONFIG_VARIABLE, load_config
from overread.operators.plan import PartsOperator, PlanOperator
from overread.operators.stage import StageOperator

config = load_config(Path(os.environ.get(CONFIG_VARIABLE, "overread.toml")))

with DAG(
    "overread_nightly",
    schedule=config.settings.schedule,
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    doc_md=__doc__,
) as dag:
    run = PlanOperator(task_id="plan", config_path=str(config.path)).output
    shards, sources, models = (
        PartsOperator(task_id=parts, run_reference=run).output
        for parts in ("shards", "sources", "models")
    )

    def mapped(stage: str, parts: Any) -> Any:
        return StageOperator.partial(
            task_id=stage, run_reference=run, map_index_template="{{ task.part }}"
        ).expand(part=parts)

    chain(
        mapped("ingest", shards),
        mapped("build", sources),
        mapped("render", shards),
        mapped("condition", sources),
        StageOperator(task_id="validate", run_reference=run),
        mapped("score", models),
        mapped("grade", models),
        StageOperator(task_id="dbt", run_reference=run),
        StageOperator(task_id="publish", run_reference=run),
    )
