"""What each JSON record of format 1 becomes in format 2."""

import json
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from overread.store.migrate.tables import with_added_tables
from overread.store.store import FORMAT_KEY, Store, encode_json

Record = dict[str, Any]

# An audit had no plan at all, and the first plans had fewer fields.
_EMPTY_PLAN: Record = {
    "config_path": "overread.toml",
    "config_text": 'benchmarks = ["reports"]\n',
    **{name: {} for name in ("shards", "sources", "sizes", "models", "trained_on", "judge")},
    **dict.fromkeys(("origin", "evaluation", "limit")),
    "is_trial": False,
}
# These runs were graded before a hallucination and a miss had one meaning each.
_OLD_GRADING: Record = {
    "banner": [
        "An earlier release graded this run, by rules that could flatter a model.",
        "Run again to correct it; its answers are reused. In its reports, the hallucination rate"
        " counts any error.",
    ],
    "labels": {
        "reports": {
            "headings": ["Answers with any error", "Answers with an omission"],
            "caption": "Each answer is held against the film's reference. An omission is an error.",
            "table_note": "Hallucination: answers with any error. Miss: answers with an omission,"
            " of those with a finding to report.",
            "denominators": "The second rate is only of the answers that had a finding to report.",
        }
    },
}


def keys_to_upgrade(store: Store) -> list[str]:
    """List the records that may change, with those that a published run may lack."""
    in_runs = store.keys("runs/")
    folders = [key.rpartition("/")[0] for key in in_runs if key.endswith("/manifest.json")]
    keys = {key for key in in_runs if key.endswith("/plan.json") or "/stages/condition/" in key}
    keys |= {
        f"{folder}/{name}.json" for folder in folders for name in ("manifest", "plan", "remarks")
    }
    return sorted(keys)


def upgraded(key: str, data: bytes | None, source: Store, target: Store) -> bytes | None:
    """Return a record of `source` in format 2. Any new shard goes to the store `target`."""
    try:
        old = None if data is None else dict(json.loads(data))
    except (ValueError, TypeError):  # whoever needs a damaged record reports it
        return data
    new = old
    match key.split("/"):
        case [name] if name == FORMAT_KEY and old == {"format_version": 1}:
            columns = json.loads(Path(__file__).with_name("added_columns.json").read_bytes())
            # Not with sorted keys, since the columns are in their order.
            return json.dumps({"format_version": 2, "added_columns": columns}, indent=1).encode()
        case ["runs", run_id, "plan.json"] if "is_resumable" not in (old or {}):
            new = _plan(old or _audit_plan(source, run_id))
        case ["runs", run_id, "manifest.json"] if old and source.find_manifest(run_id):
            new = old | {"tables": with_added_tables(source, run_id, old["tables"], target)}
        case ["runs", run_id, "remarks.json"] if not old and _has_old_grading(source, run_id):
            new = _OLD_GRADING
        case ["runs", _, "stages", "condition", _] if old and "conditioned" in old:
            new = {"statements": old["conditioned"]}
    return data if new is None or new == old else encode_json(new)


def _audit_plan(store: Store, run_id: str) -> Record | None:
    """Make a plan for a published run that has no tasks' records, as only an audit has."""
    manifest = store.find_manifest(run_id)
    if not manifest or "runs" in manifest.tables:
        return None
    started_at = datetime.strptime(run_id[:15], "%Y%m%dT%H%M%S").replace(tzinfo=UTC)
    return {"started_at": started_at.isoformat(), "parent": manifest.parent}


def _plan(old: Record | None) -> Record | None:
    if old is None:
        return None
    # Its finished tasks wrote tables that today's later tasks could not continue from.
    plan = _EMPTY_PLAN | old | {"is_resumable": False}
    step_pins = {name: plan.pop(name) for name in ("embedder", "rationales") if name in plan}
    plan.setdefault("pinned", {"steps": step_pins})
    plan.setdefault("view_size", tomllib.loads(plan["config_text"]).get("view_size", 512))
    return plan


def _has_old_grading(store: Store, run_id: str) -> bool:
    manifest = store.find_manifest(run_id)
    keys = store.whole(manifest.tables["models"] if manifest else [])
    return any("grading" not in pq.read_schema(path).names for path in store.paths(keys))
