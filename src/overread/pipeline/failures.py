"""Why a task failed, kept in the store for the tasks that outlive it."""

from typing import Any

from overread.core.errors import OverreadError, PassingError, one_line
from overread.store import Store


def describe(error: Exception, task: str) -> dict[str, Any]:
    if isinstance(error, OverreadError):
        # A wrong config or a failed check would fail the same way again.
        is_final = not isinstance(error, PassingError)
        return {"error": str(error), "exit_code": error.exit_code, "is_final": is_final}
    cause = f"{task} failed: {type(error).__name__}: {one_line(error)}"
    return {"error": cause, "exit_code": 1, "is_final": False}


def failure(store: Store, run_id: str, stage: str, part: str) -> dict[str, Any] | None:
    return store.find_json(failure_key(run_id, stage, part))


def first_failure(store: Store, run_id: str) -> str:
    """What stopped a run. That is no model's failure, unless no other is on record."""
    keys = store.keys(f"runs/{run_id}/failures/")
    keys.sort(key=lambda key: "/score/" in key or "/judge/" in key)
    return str(store.get_json(keys[0])["error"]) if keys else "see the log of its failed task"


def failure_key(run_id: str, stage: str, part: str) -> str:
    return f"runs/{run_id}/failures/{stage}/{part}.json"
