"""Telling Airflow, and whoever launched the run, that a task failed."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

from overread.core.errors import INTERRUPTED, INTERRUPTED_EXIT_CODE, PassingError
from overread.core.progress import emit, say
from overread.operators.deployment import ATTENDED_VARIABLE

try:
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:  # before Airflow 3.2
    from airflow.exceptions import AirflowFailException  # type: ignore[no-redef]


__all__ = ["AirflowFailException", "give_up", "reporting"]

# Airflow takes Ctrl-C for one task's failure, and in-process would go on to its siblings.
_interrupted_runs: set[str] = set()


@contextmanager
def reporting(run_id: str, task: str) -> Iterator[None]:
    from overread.pipeline.failures import describe

    try:
        if run_id in _interrupted_runs:
            raise KeyboardInterrupt
        yield
    except KeyboardInterrupt:
        if ATTENDED_VARIABLE not in os.environ:
            say(cause := "The task was stopped; its next try does the rest", logging.ERROR)
            raise PassingError(cause) from None
        _interrupted_runs.add(run_id)
        give_up(run_id, {"error": INTERRUPTED, "exit_code": INTERRUPTED_EXIT_CODE})
    except Exception as error:
        record = describe(error, task)
        # Airflow logs the cause too, but on one line and after a traceback.
        say(f"Failed: {record['error']}", logging.ERROR)
        if record["is_final"] or ATTENDED_VARIABLE in os.environ:
            give_up(run_id, record)
        raise


def give_up(run_id: str, failure: Mapping[str, Any]) -> NoReturn:
    emit(run_id, error=failure["error"], exit_code=failure["exit_code"])
    error = AirflowFailException(failure["error"])
    if failure.get("is_final"):
        # Its words say all, and a second traceback would bury them.
        raise error from None
    raise error
