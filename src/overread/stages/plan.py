"""Start a run: list the studies, cut them into shards, and pin the config and the models."""

import math
from datetime import UTC, datetime

from overread.config import Config, blame
from overread.errors import OverreadError, UsageError, suggest
from overread.hashing import digest, draw
from overread.models import Identity
from overread.progress import notice
from overread.sources import Entry
from overread.stages import cohort
from overread.stages.run import Plan, Run, check_run_id
from overread.store import Store, open_store
from overread.tables import make_table

_STUDIES_PER_SHARD = {"cxr": 2000, "petct": 64}
# Airflow maps at most 1,024 tasks.
_MAX_SHARDS = 128
_USUAL_SPLITS = {"train", "validate", "test"}


def check(config: Config) -> tuple[Store, dict[str, Identity]]:
    """The checks that are quick enough to make before Airflow starts."""
    for group, sections in (("sources", config.sources), ("models", config.models)):
        if not sections:
            raise UsageError(f"{config.path}: there is no [{group}.NAME] table; add one")
    for name, source in config.sources.items():
        with blame(config.path, f"sources.{name}"):
            source.check()
    store = open_store(config.settings.store, create=True)
    identities = {}
    for name, model in config.models.items():
        with blame(config.path, f"models.{name}"):
            identities[name] = model.identify(name, config.settings.seed, config.path.parent, store)
    return store, identities


def plan(config: Config, run_id: str) -> Run:
    started_at = datetime.now(UTC).isoformat()
    check_run_id(run_id)
    store, identities = check(config)
    if store.blobs.get(f"runs/{run_id}/plan.json") is not None:
        raise UsageError(f"the store already has a run '{run_id}'; trigger a new run")
    parent = store.latest_run_id()
    earlier_sizes = Run.open(config.settings.store, parent).plan.sizes if parent else {}
    shards, rejects, sizes, notices = {}, {}, {}, []
    splits = set(_USUAL_SPLITS)
    for name, source in config.sources.items():
        with blame(config.path, f"sources.{name}"):
            listing = cohort.list_source(store, name, source)
            entries = cohort.narrow(listing, name, source)
        selection = digest(
            name, source.model_dump_json(include={"kind", "path", "split", "patients"})
        )
        sizes[selection] = len(entries)
        _check_size(config, name, len(entries), earlier_sizes.get(selection, 0))
        splits |= {entry.split for entry in listing.entries if entry.split}
        notices += [f"{name}: {message}" for message in listing.notices]
        rows = (reject.row(name) for reject in listing.rejects)
        rejects[name] = store.write("tables/rejects", make_table("rejects", rows))
        entries = cohort.sample(entries, source.limit, config.settings.seed)
        for shard, members in _cut(entries, _STUDIES_PER_SHARD[source.modality]).items():
            table = make_table("listing", ({"entry": each.as_json()} for each in members))
            shards[f"{name}/{shard}"] = store.write("tables/listing", table)
    fixed = Plan(
        started_at=started_at,
        parent=parent,
        config_path=str(config.path),
        config_text=config.text,
        shards=shards,
        sources=rejects,
        sizes=sizes,
        models=identities,
        trained_on={name: _trained_on(config, name, splits) for name in config.models},
    )
    run = Run(store, run_id, fixed)
    run.save()
    for message in notices:
        notice(run_id, message)
    return run


def _check_size(config: Config, name: str, now: int, before: int) -> None:
    """A half-mounted disk must not publish as a quiet night."""
    if before - now > config.settings.max_shrink_share * before:
        raise OverreadError(
            f"source '{name}' has shrunk from {before:,} studies to {now:,}; check that"
            f" {config.sources[name].path} is whole, or set max_shrink_share = 1 for one run"
        )


def _cut(entries: list[Entry], size: int) -> dict[str, list[Entry]]:
    """By patient hash, into a power of two, so that a growing source seldom moves a patient."""
    count = min(_MAX_SHARDS, 2 ** max(0, math.ceil(math.log2(len(entries) / size))))
    shards: dict[str, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.study):
        shards.setdefault(f"{int(draw(entry.patient) * count):03}-of-{count:03}", []).append(entry)
    return shards


def _trained_on(config: Config, model: str, splits: set[str]) -> dict[str, list[str]]:
    seen: dict[str, list[str]] = {"splits": [], "patients": []}
    for name in config.models[model].trained_on:
        path = config.path.parent / name
        with blame(config.path, f"models.{model}"):
            if name in splits:
                seen["splits"].append(name)
                continue
            if not path.is_file():
                raise UsageError(
                    f"trained_on: '{name}' is neither a split nor a file of patient ids;"
                    f" {suggest(name, splits)}"
                )
            seen["patients"] += cohort.patient_ids(path)
    return seen
