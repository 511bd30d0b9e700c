"""Telling Airflow, and whoever launched the run, that a task failed."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk.exceptions import AirflowFailException

from overread.errors import OverreadError, one_line
from overread.progress import emit


@contextmanager
def reporting(run_id: str, task: str) -> Iterator[None]:
    try:
        yield
    except OverreadError as error:
        emit(run_id, error=str(error), exit_code=error.exit_code)
        # A wrong config or a failed check would fail the same way again, so it is not retried.
        raise AirflowFailException(str(error)) from error
    except Exception as error:
        emit(run_id, error=f"{task} failed: {type(error).__name__}: {one_line(error)}", exit_code=1)
        raise
