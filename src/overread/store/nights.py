"""Record how the last whole run went, for readers who are shown an earlier one."""

from dataclasses import dataclass
from datetime import UTC, datetime

from overread.store.store import Store

LAST_NIGHT = "last_night.json"


@dataclass(frozen=True)
class Night:
    started_at: str
    # The task that stopped it, and why. Neither is known while it runs, or if it was killed.
    task: str | None = None
    error: str | None = None


def record_night(store: Store, run_id: str, error: str | None = None) -> None:
    """Note that a whole run has started, or the `error` for which it was refused."""
    now = datetime.now(UTC).isoformat()
    store.put_json(LAST_NIGHT, {"run_id": run_id, "started_at": now, "error": error})


def unpublished_night(store: Store) -> Night | None:
    """Return the last whole run that was started, unless it or a later one is published."""
    night, latest = store.find_json(LAST_NIGHT), store.latest_run_id()
    if not night or night["run_id"] == latest:
        return None
    if night["started_at"] < (store.find_json(f"runs/{latest}/plan.json") or {}).get(
        "started_at", ""
    ):
        return None
    if night["error"]:
        return Night(night["started_at"], "start", night["error"])
    for key in store.keys(f"runs/{night['run_id']}/failures/"):
        # A run goes on without a model or its judge.
        if (task := key.split("/")[3]) not in ("score", "judge") and (
            failure := store.find_json(key)
        ):
            return Night(night["started_at"], task, failure.get("private") or failure["error"])
    return Night(night["started_at"])
