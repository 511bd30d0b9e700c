"""One run of the DAG, followed to its end."""

import time
from typing import Any

from overread.config import Config
from overread.errors import INTERRUPTED_EXIT_CODE, OverreadError, UsageError, require
from overread.launcher.display import Display
from overread.launcher.home import Home
from overread.launcher.output import diverted
from overread.progress import events_file
from overread.stages.plan import check
from overread.stages.run import new_run_id

# What `overread up` writes in the lock.
SERVER = "up"


def require_pipeline() -> None:
    require("airflow", "airflow")
    require("gate", "great_expectations")
    require("marts", "duckdb", "dbt_common")


def run_once(config: Config, *, verbose: bool = False, frozen: str | None = None) -> list[str]:
    """Publish a run and return its notices, or raise the error that stopped it."""
    require_pipeline()
    check(config, frozen)
    home, run_id = Home(config.path), new_run_id()
    conf = {"run_id": run_id, "frozen": frozen}
    home.prepare()
    log = None if verbose else home.logs / f"{run_id}.log"
    with home.lock("run") as lock:
        if lock is None and not home.holder().startswith(SERVER):
            raise OverreadError(
                f"{config.path}: another 'overread run' is in progress; wait for it"
            )
        with diverted(log) as terminal:
            bars = terminal.isatty() and not verbose
            with Display(events_file(home.logs, run_id), terminal, bars=bars) as display:
                succeeded = _execute(home, conf) if lock else _follow(home, conf)
    if succeeded:
        return display.notices
    first = display.errors[0] if display.errors else {"error": "the run failed", "exit_code": 1}
    if first["exit_code"] == INTERRUPTED_EXIT_CODE:
        raise KeyboardInterrupt
    if first["exit_code"] == UsageError.exit_code:
        raise UsageError(first["error"])
    where = log if lock else "the Airflow UI"
    raise OverreadError(first["error"] + (f" (log: {where})" if where else ""))


def _execute(home: Home, conf: dict[str, Any]) -> bool:
    from overread.launcher import dag_runs

    dag_runs.prepare_database(home.folder)
    return dag_runs.execute(conf)


def _follow(home: Home, conf: dict[str, Any]) -> bool:
    """Let the live scheduler do the run: two that ran the same tasks would race."""
    from overread.launcher import dag_runs

    if home.holder() == SERVER:
        raise OverreadError("'overread up' is still starting; try again when it prints its address")
    if dag_runs.is_paused():
        raise OverreadError("overread_nightly is paused; unpause it in the Airflow UI")
    dag_runs.trigger(conf)
    while (succeeded := dag_runs.outcome(conf["run_id"])) is None:
        time.sleep(0.5)
        with home.lock("run") as lock:
            if lock:
                raise OverreadError("'overread up' stopped during the run; run again to resume")
    return succeeded
