"""One try at one part of a stage, as an Airflow task and a pod both make it."""

from contextlib import suppress
from typing import Any

from overread.errors import OverreadError, PassingError, one_line
from overread.stages import run_stage
from overread.stages.request import Request
from overread.stages.run import Run
from overread.store import Store, open_store


def attempt(location: str, run_id: str, stage: str, part: str = "all") -> None:
    """A failure is also left in the store, for the tasks that outlive this one."""
    store, key = open_store(location), _key(run_id, stage, part)
    store.blobs.delete(key)
    try:
        if stage != "plan":
            run_stage(Run.open(location, run_id), stage, part)
        elif store.blobs.stamp(f"runs/{run_id}/plan.json") is None:
            from overread.stages.plan import fulfil

            fulfil(Request.load(store, run_id), store, run_id)
    except Exception as error:
        with suppress(OverreadError, OSError):
            store.put_json(key, describe(error, stage))
        raise


def describe(error: Exception, task: str) -> dict[str, Any]:
    if isinstance(error, OverreadError):
        # A wrong config or a failed check would fail the same way again.
        is_final = not isinstance(error, PassingError)
        return {"error": str(error), "exit_code": error.exit_code, "is_final": is_final}
    cause = f"{task} failed: {type(error).__name__}: {one_line(error)}"
    return {"error": cause, "exit_code": 1, "is_final": False}


def failure(store: Store, run_id: str, stage: str, part: str) -> dict[str, Any] | None:
    return store.find_json(_key(run_id, stage, part))


def first_failure(store: Store, run_id: str) -> str:
    """What stopped a run. That is no model's failure, unless no other is on record."""
    keys = store.keys(f"runs/{run_id}/failures/")
    keys.sort(key=lambda key: "/score/" in key or "/judge/" in key)
    return str(store.get_json(keys[0])["error"]) if keys else "see the log of its failed task"


def _key(run_id: str, stage: str, part: str) -> str:
    return f"runs/{run_id}/failures/{stage}/{part}.json"
