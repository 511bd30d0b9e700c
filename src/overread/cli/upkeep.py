"""The commands that look after a store: `gc` and `rollback`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from overread.config.settings import load_settings
from overread.pipeline.gc import amount, collect, find_garbage
from overread.store import open_store
from overread.store.versions import roll_back


def gc(config: Path, dry_run: bool, answers: bool) -> None:
    settings = load_settings(config)
    store = open_store(settings.store)
    store.published()  # or this may be some other folder
    options: dict[str, Any] = {"answers": answers, "feature_cache_gb": settings.feature_cache_gb}
    if not dry_run:
        print(collect(store, settings.keep_runs, **options))
        return
    garbage, by_folder = find_garbage(store, settings.keep_runs, **options), defaultdict(list)
    for blob in garbage:
        by_folder["/".join(blob.key.split("/")[:2])].append(blob)
    for folder, objects in by_folder.items():
        print(f"{folder}: {amount(objects)}")
    print(f"Would delete {amount(garbage)}.")


def rollback(config: Path) -> None:
    run_id = roll_back(open_store(load_settings(config).store))
    print(f"Run {run_id} is the published one again. The next run reuses every cached answer.")
