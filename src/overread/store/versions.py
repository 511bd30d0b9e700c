"""Name the runs that are kept: frozen versions, evaluations, the trial and the published run."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import Any

from overread.core.errors import OverreadError, UsageError, suggest
from overread.store.store import Manifest, Store

# What `overread versions` and the marts call the two runs that are not frozen.
LATEST, PREVIOUS = "latest", "previous"
# The last run that was narrowed, and kept beside the published one.
TRIAL, _TRIAL_KEY = "trial", "trial.json"


@dataclass(frozen=True)
class FrozenVersion:
    name: str
    benchmark_version: str
    n_items: int
    # The run whose items and pictures these are.
    run_id: str
    frozen_at: str
    # When `overread forget` last took items out of it.
    amended_at: str | None = None


def frozen_versions(store: Store) -> dict[str, FrozenVersion]:
    keys = store.keys("versions/")
    return {PurePosixPath(key).stem: FrozenVersion(**store.get_json(key)) for key in keys}


def frozen_version(store: Store, name: str) -> FrozenVersion:
    known = frozen_versions(store)
    if name not in known:
        cure = suggest(name, known) if known else "make one with 'overread freeze NAME'"
        raise UsageError(f"no version is frozen as '{name}'; {cure}")
    return known[name]


def keep_frozen(store: Store, version: FrozenVersion) -> None:
    """Give a version a name for good. Freezing the same items under it again changes nothing."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", version.name) or version.name in (
        LATEST,
        PREVIOUS,
    ):
        raise UsageError(
            f"'{version.name}' cannot name a version; use lower-case letters, digits and . _ -,"
            f" and neither '{LATEST}' nor '{PREVIOUS}'"
        )
    record = json.dumps(asdict(version), indent=1).encode()
    if not store.blobs.swap(f"versions/{version.name}.json", None, record):
        taken = frozen_version(store, version.name)
        if taken.benchmark_version != version.benchmark_version:
            raise UsageError(
                f"'{version.name}' already names version {taken.benchmark_version}, and is left as"
                " it is; choose another name"
            )


def manifest_of(store: Store, name: str) -> Manifest:
    """Find a run's manifest by the name that `overread versions` lists, or by the run's id."""
    run_id: str | None = name
    if name == LATEST:
        return store.published()
    if name == PREVIOUS:
        run_id = store.parent_of(store.latest_run_id() or store.published().run_id)
    elif "/" in name:
        run_id = evaluations(store).get(name)
    elif frozen := frozen_versions(store).get(name):
        run_id = frozen.run_id
    elif name == TRIAL:
        run_id = last_trial(store)
    if not run_id or store.blobs.stamp(f"runs/{run_id}/manifest.json") is None:
        raise UsageError(f"no kept run is named '{name}'; 'overread versions' lists the names")
    return store.manifest(run_id)


def roll_back(store: Store) -> str:
    """Publish the newest whole run again, in the place of one whose record is damaged."""
    latest = store.latest_run_id() or store.published().run_id
    if _whole_plan(store, latest):
        raise UsageError(f"the published run {latest} is whole, so there is nothing to roll back")
    receipts = (key for key in store.keys("runs/") if key.endswith("/stages/publish/all.json"))
    started = {
        run_id: plan["started_at"]
        for run_id in (key.split("/")[1] for key in receipts)
        if (plan := _whole_plan(store, run_id))
        and not (plan.get("is_trial") or plan.get("evaluation"))
    }
    if not started:
        raise OverreadError(
            f"no whole run is kept; delete {store.blobs.url('latest')}, and the next run starts a"
            " new history with the cached answers"
        )
    if not store.repoint(latest, run_id := max(started, key=started.__getitem__)):
        raise OverreadError("a run was published meanwhile; look at it before you roll back")
    return run_id


def _whole_plan(store: Store, run_id: str) -> dict[str, Any] | None:
    """Return the plan of a run, if that and its manifest can both be read."""
    with suppress(OverreadError):
        if store.find_manifest(run_id):
            return store.get_json(f"runs/{run_id}/plan.json")
    return None


def keep_evaluation(store: Store, name: str, manifest: Manifest) -> None:
    """Keep a run under the name `VERSION/MODEL`, in place of any earlier one."""
    store.save_manifest(manifest)
    store.put_json(f"evaluations/{name}.json", {"run_id": manifest.run_id})


def keep_trial(store: Store, manifest: Manifest) -> None:
    store.save_manifest(manifest)
    store.put_json(_TRIAL_KEY, {"run_id": manifest.run_id})


def last_trial(store: Store) -> str | None:
    return (store.find_json(_TRIAL_KEY) or {}).get("run_id")


def amended_key(run_id: str) -> str:
    """Return the key that exists once `overread forget` has taken rows out of a run."""
    return f"runs/{run_id}/amended.json"


def evaluations(store: Store) -> dict[str, str]:
    """Map each evaluation's name to the id of its run."""
    return {
        key.removeprefix("evaluations/").removesuffix(".json"): store.get_json(key)["run_id"]
        for key in store.keys("evaluations/")
    }
