"""Tell which sources the config calls restricted now, whatever it said when a run was made."""

import tomllib
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from overread.config.settings import Settings
from overread.core.errors import OverreadError, UsageError
from overread.core.registry import SOURCES
from overread.store import Manifest, Store


def restricted_now(settings: Settings, store: Store, manifest: Manifest) -> set[str]:
    """Name the restricted sources, both as they are called today and as they were in a run."""
    now = {name: table for name, table in settings.sources.items() if _is_restricted(table)}
    paths = [table.get("path") for table in now.values()]
    plan = store.find_json(f"runs/{manifest.run_id}/plan.json") or {}
    if plan.get("origin"):
        plan = store.get_json(f"runs/{plan['origin']}/plan.json")
    sources_then = tomllib.loads(plan.get("config_text", "")).get("sources", {})
    renamed = sources_then.keys() - settings.sources.keys()
    return {*now, *(name for name in renamed if sources_then[name].get("path") in paths)}


def has_restricted_source(store: Store, run_id: str) -> bool:
    """Tell whether a run may have one. A frozen version or an unreadable config always may."""
    with suppress(OverreadError, OSError):
        request = store.get_json(f"runs/{run_id}/request.json")
        config = tomllib.loads(request["config_text"])
        is_frozen = request["frozen"] or config.get("frozen")
        return bool(is_frozen) or any(map(_is_restricted, config.get("sources", {}).values()))
    return True


def _is_restricted(table: dict[str, Any]) -> bool:
    """Tell whether a source is restricted. An unreadable setting or unknown kind means it is."""
    with suppress(UsageError, ValidationError):
        if "restricted" in table:
            return TypeAdapter(bool).validate_python(table["restricted"])
        return bool(SOURCES.load(str(table.get("kind"))).model_fields["restricted"].default)
    return True
