"""Which sources the config calls restricted now, whatever it said when a run was made."""

import tomllib
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from overread.config.settings import Settings
from overread.core.errors import UsageError
from overread.core.registry import SOURCES
from overread.store import Manifest, Store


def restricted_now(settings: Settings, store: Store, manifest: Manifest) -> set[str]:
    """Under today's names, and under the names that their folders had in that run."""
    now = {name: own for name, own in settings.sources.items() if _is_restricted(own)}
    paths = [own.get("path") for own in now.values()]
    plan = store.find_json(f"runs/{manifest.run_id}/plan.json") or {}
    if plan.get("origin"):
        plan = store.get_json(f"runs/{plan['origin']}/plan.json")
    then = tomllib.loads(plan.get("config_text", "")).get("sources", {})
    renamed = then.keys() - settings.sources.keys()
    return {*now, *(name for name in renamed if then[name].get("path") in paths)}


def _is_restricted(table: dict[str, Any]) -> bool:
    """A setting that cannot be read, or a kind that is not installed here, frees nothing."""
    with suppress(UsageError, ValidationError):
        if "restricted" in table:
            return TypeAdapter(bool).validate_python(table["restricted"])
        return bool(SOURCES.load(str(table.get("kind"))).model_fields["restricted"].default)
    return True
