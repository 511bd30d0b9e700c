"""Start a run: list the studies, cut them into shards, and pin the config and the models."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from overread.benchmarks.steps.wording import load_wording
from overread.config import Config, blame
from overread.errors import BadInputError, OverreadError, UsageError, suggest
from overread.hashing import digest, draw
from overread.models import weights
from overread.progress import notice
from overread.sources import Entry
from overread.stages import cohort
from overread.stages.own_files import read_rationales, read_severity_policy
from overread.stages.run import Plan, Run, check_run_id
from overread.store import Store, open_store
from overread.store.reviews import standing_verdicts
from overread.store.versions import frozen_version
from overread.tables import make_table

_STUDIES_PER_SHARD = {"cxr": 2000, "petct": 64}
# Airflow maps at most 1,024 tasks.
_MAX_SHARDS = 128
_USUAL_SPLITS = {"train", "validate", "test"}


def check(config: Config, frozen: str | None = None) -> tuple[Store, dict[str, Any]]:
    """The checks that are quick enough to make before Airflow starts, and what they pin."""
    settings, folder = config.settings, config.path.parent
    frozen = frozen or settings.frozen
    for group, sections in (("sources", config.sources or frozen), ("models", config.models)):
        if not sections:
            raise UsageError(f"{config.path}: there is no [{group}.NAME] table; add one")
    for name, source in () if frozen else config.sources.items():
        with blame(config.path, f"sources.{name}"):
            source.check()
    pinned = _own_files(config)
    store = open_store(settings.store, create=True)
    if frozen:
        pinned |= {"frozen": frozen, "origin": frozen_version(store, frozen).run_id}
    elif "retrieved" in settings.steps.conditions:
        with blame(config.path, "steps"):
            pinned["embedder"] = weights.pin(settings.steps.embedder, None, folder, store)
    pinned["models"] = {}
    for name, model in config.models.items():
        with blame(config.path, f"models.{name}"):
            pinned["models"][name] = model.identify(name, settings.seed, folder, store)
    return store, pinned


def _own_files(config: Config) -> dict[str, Any]:
    settings = config.settings
    contents: dict[str, Any] = {"wording": settings.steps.read_wording()}
    try:
        if settings.steps.rationales:
            contents["rationales"] = read_rationales(settings.steps.rationales)
        if settings.severity_policy:
            findings = list(load_wording(contents["wording"]).findings)
            contents["severity_policy"] = read_severity_policy(settings.severity_policy, findings)
    except BadInputError as error:
        raise UsageError(str(error)) from None
    return contents


def plan(config: Config, run_id: str, frozen: str | None = None) -> Run:
    started_at = datetime.now(UTC).isoformat()
    check_run_id(run_id)
    store, pinned = check(config, frozen)
    if store.blobs.get(f"runs/{run_id}/plan.json") is not None:
        raise UsageError(f"the store already has a run '{run_id}'; trigger a new run")
    parent = store.latest_run_id()
    earlier_sizes = Run.open(config.settings.store, parent).plan.sizes if parent else {}
    if "origin" in pinned:
        origin = Run.open(config.settings.store, pinned["origin"])
        studies = _frozen_studies(origin, earlier_sizes)
    else:
        studies = _list_studies(config, store, earlier_sizes)
    reviews = make_table("reviews", standing_verdicts(store))
    fixed = Plan(
        started_at=started_at,
        parent=parent,
        config_path=str(config.path),
        config_text=config.text,
        shards=studies.shards,
        sources=studies.rejects,
        sizes=studies.sizes,
        tables={"splits": studies.split_keys, **store.write_tables(reviews=reviews)},
        trained_on={name: _trained_on(config, name, studies.splits) for name in config.models},
        **pinned,
    )
    run = Run(store, run_id, fixed)
    run.save()
    for message in studies.notices:
        notice(run_id, message)
    return run


@dataclass
class _Studies:
    shards: dict[str, str] = field(default_factory=dict)
    rejects: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    split_keys: list[str] = field(default_factory=list)
    splits: set[str] = field(default_factory=lambda: set(_USUAL_SPLITS))
    notices: list[str] = field(default_factory=list)


def _frozen_studies(origin: Run, earlier_sizes: dict[str, int]) -> _Studies:
    shards = [key for keys in origin.benchmark_shards().values() for key in keys]
    shards += origin.read("render", "views", None, "pictures_key")[0].unique().to_pylist()
    for key in (key for key in shards if not origin.store.is_whole(key)):
        raise OverreadError(
            f"{origin.store.blobs.url(key)}: this shard of the frozen version is missing or"
            " damaged; restore it from a backup"
        )
    studies = _Studies(
        origin.plan.shards, origin.plan.sources, earlier_sizes, origin.plan.tables["splits"]
    )
    studies.splits.update(origin.store.read("splits", studies.split_keys)["split"].to_pylist())
    return studies


def _list_studies(config: Config, store: Store, earlier_sizes: dict[str, int]) -> _Studies:
    studies = _Studies()
    for name, source in config.sources.items():
        with blame(config.path, f"sources.{name}"):
            listing = cohort.list_source(store, name, source)
            entries = cohort.narrow(listing, name, source)
        selection = digest(
            name, source.model_dump_json(include={"kind", "path", "split", "patients"})
        )
        studies.sizes[selection] = len(entries)
        _check_size(config, name, len(entries), earlier_sizes.get(selection, 0))
        studies.splits |= {entry.split for entry in listing.entries if entry.split}
        studies.notices += [f"{name}: {message}" for message in listing.notices]
        rows = (reject.row(name) for reject in listing.rejects)
        studies.rejects[name] = store.write("tables/rejects", make_table("rejects", rows))
        entries = cohort.sample(entries, source.limit, config.settings.seed)
        splits = make_table("splits", cohort.splits_of(entries, listing, name))
        studies.split_keys.append(store.write("tables/splits", splits))
        for shard, members in _cut(entries, _STUDIES_PER_SHARD[source.modality]).items():
            table = make_table("listing", ({"entry": each.as_json()} for each in members))
            studies.shards[f"{name}/{shard}"] = store.write("tables/listing", table)
    return studies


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
