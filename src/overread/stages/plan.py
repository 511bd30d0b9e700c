"""Start a run: list the studies, cut them into shards, and pin the config and the models."""

import json
import math
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime

from overread.config import Config, blame
from overread.errors import BadInputError, UsageError, suggest
from overread.hashing import draw
from overread.models import Identity
from overread.progress import notice
from overread.sources import Entry, Listing, Source
from overread.sources.sheets import read_text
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
    shards, rejects, notices = {}, {}, []
    splits = set(_USUAL_SPLITS)
    for name, source in config.sources.items():
        with blame(config.path, f"sources.{name}"):
            listing = _list(source)
            entries = _select(listing, source, config.settings.seed)
        splits |= {entry.split for entry in listing.entries if entry.split}
        notices += [f"{name}: {message}" for message in listing.notices]
        rows = ({"source": name, **asdict(reject)} for reject in listing.rejects)
        rejects[name] = store.write("tables/rejects", make_table("rejects", rows))
        for shard, members in _cut(entries, _STUDIES_PER_SHARD[source.modality]).items():
            table = make_table("listing", ({"entry": json.dumps(asdict(each))} for each in members))
            shards[f"{name}/{shard}"] = store.write("tables/listing", table)
    trained_on = {name: _trained_on(config, name, splits) for name in config.models}
    fixed = Plan(
        started_at, parent, str(config.path), config.text, shards, rejects, identities, trained_on
    )
    run = Run(store, run_id, fixed)
    run.save()
    for message in notices:
        notice(run_id, message)
    return run


def _list(source: Source) -> Listing:
    try:
        listing = source.list_studies()
    except BadInputError as error:
        raise UsageError(str(error)) from None
    if not listing.entries:
        first = next(iter(listing.rejects), None)
        cure = f"{first.path}: {first.reason}" if first else f"it should hold {source.layout}"
        raise UsageError(f"no study found in {source.path}; {cure}")
    return listing


def _select(listing: Listing, source: Source, seed: int) -> list[Entry]:
    """The studies of the wanted split, or a seeded sample of them."""
    entries = listing.entries
    splits = Counter(entry.split for entry in entries)
    split = source.split or ("test" if any(splits) else "all")
    if split != "all":
        if split not in splits:
            known = ["all", *filter(None, splits)]
            raise UsageError(
                f"no study on disk is in split '{split}'; set 'split': {suggest(split, known)}"
            )
        entries = [entry for entry in entries if entry.split == split]
        if not source.split and len(splits) > 1:
            listing.notices.append(
                f"using the test split, {len(entries)} of {splits.total()} studies;"
                ' split = "all" uses every one'
            )
        elif splits[None]:
            listing.notices.append(f"{splits[None]} studies are in no split, and are left out")
    return sorted(entries, key=lambda entry: draw(seed, entry.study))[: source.limit]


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
            try:
                seen["patients"] += filter(None, map(str.strip, read_text(path).splitlines()))
            except BadInputError as error:
                raise UsageError(str(error)) from None
    return seen
