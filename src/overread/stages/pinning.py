"""What a run fixes at its start, bar its studies: models, revisions and the user's own files."""

from typing import Any

from overread.benchmarks.steps.wording import load_wording
from overread.config import Config, blame
from overread.errors import BadInputError, UsageError, require, suggest
from overread.models import Identity, weights
from overread.stages.own_files import read_rationales, read_severity_policy
from overread.store import Store, open_store
from overread.store.versions import frozen_version


def check(config: Config, frozen: str | None = None) -> None:
    """The mistakes that are quick enough to look for before Airflow starts."""
    cluster, frozen = config.settings.kubernetes, frozen or config.settings.frozen
    if cluster and cluster.stages == "all":
        # Its files are the pods', and need not be on this machine.
        open_store(config.settings.store, create=True)
        return
    check_sources(config, frozen)
    own_files(config)
    store = open_store(config.settings.store, create=True)
    pin_benchmark(config, store, frozen)
    for name in config.models:
        pin_model(config, name, store)


def check_sources(config: Config, frozen: str | None) -> None:
    for group, sections in (("sources", config.sources or frozen), ("models", config.models)):
        if not sections:
            raise UsageError(f"{config.path}: there is no [{group}.NAME] table; add one")
    for name, source in () if frozen else config.sources.items():
        with blame(config.path, f"sources.{name}"):
            source.check()


def own_files(config: Config) -> dict[str, Any]:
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


def pin_benchmark(config: Config, store: Store, frozen: str | None) -> dict[str, Any]:
    if frozen:
        return {"frozen": frozen, "origin": frozen_version(store, frozen).run_id}
    if "retrieved" not in (steps := config.settings.steps).conditions:
        return {}
    require("scoring", "torch", "transformers")
    with blame(config.path, "steps"):
        return {"embedder": weights.pin(steps.embedder, None, config.path.parent, store)}


def pin_model(config: Config, name: str, store: Store) -> Identity:
    if name not in config.models:
        raise UsageError(
            f"{config.path}: no model is named '{name}'; {suggest(name, config.models)}"
        )
    model = config.models[name]
    with blame(config.path, f"models.{name}"):
        if config.settings.kubernetes:
            model = model.for_pods()
        else:
            require("scoring", *model.needs)
        return model.identify(name, config.settings.seed, config.path.parent, store)
