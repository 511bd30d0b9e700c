"""Telling Airflow, and whoever launched the run, that a task failed."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk.exceptions import AirflowFailException

from overread.errors import INTERRUPTED, INTERRUPTED_EXIT_CODE, OverreadError, one_line
from overread.progress import emit

# Airflow takes Ctrl-C for one task's failure, and in-process would go on to its siblings.
_interrupted_runs: set[str] = set()


@contextmanager
def reporting(run_id: str, task: str) -> Iterator[None]:
    try:
        if run_id in _interrupted_runs:
            raise KeyboardInterrupt
        yield
    except KeyboardInterrupt:
        _interrupted_runs.add(run_id)
        emit(run_id, error=INTERRUPTED, exit_code=INTERRUPTED_EXIT_CODE)
        raise AirflowFailException(INTERRUPTED) from None
    except OverreadError as error:
        emit(run_id, error=str(error), exit_code=error.exit_code)
        # A wrong config or a failed check would fail the same way again, so it is not retried.
        raise AirflowFailException(str(error)) from error
    except Exception as error:
        emit(run_id, error=f"{task} failed: {type(error).__name__}: {one_line(error)}", exit_code=1)
        raise
