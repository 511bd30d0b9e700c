"""What a run fixes at its start, bar its studies: models, revisions and the user's own files."""

import json
from collections.abc import Collection
from typing import Any

from overread.benchmarks.steps.wording import load_wording
from overread.config import Config, blame
from overread.errors import BadInputError, UsageError, require
from overread.models import Backend, Identity, weights
from overread.stages.own_files import read_rationales, read_severity_policy
from overread.stages.run import Run
from overread.store import Shards, Store, open_store
from overread.store.adapters import adapters, check_name
from overread.store.reviews import standing_labels
from overread.store.versions import frozen_version
from overread.tables import make_table


def check_adapter_name(store: Store, training: dict[str, Any]) -> None:
    if check_name(training["name"]) in adapters(store) and not training["replace"]:
        raise UsageError(
            f"the store already has an adapter '{training['name']}'; choose another name, or add"
            " --replace"
        )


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
    pin_judging(config, store, pin_benchmark(config, store, frozen).get("origin"))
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
            contents["severity_policy"] = read_severity_policy(
                settings.severity_policy, findings, settings.benchmarks
            )
    except BadInputError as error:
        raise UsageError(str(error)) from None
    return contents


def pin_benchmark(config: Config, store: Store, frozen: str | None) -> dict[str, Any]:
    if frozen:
        return {"frozen": frozen, "origin": frozen_version(store, frozen).run_id}
    steps = config.settings.steps
    if "retrieved" not in steps.conditions or "steps" not in config.settings.benchmarks:
        return {}
    require("scoring", "torch", "transformers")
    with blame(config.path, "steps"):
        return {"embedder": weights.pin(steps.embedder, None, config.path.parent, store)}


def pin_judging(config: Config, store: Store, origin: str | None) -> tuple[Identity, bool]:
    """The judge, which is empty if none is needed or named, and whether the run audits reports."""
    restricted = _restricted(config)
    has_reports, has_traces = (name in config.settings.benchmarks for name in ("reports", "traces"))
    if origin:
        frozen = Run.open(config.settings.store, origin)
        has_reports, has_traces = frozen.has_reports, frozen.has_traces
        studies = frozen.read("ingest", "studies", None, "source", "restricted").to_pylist()
        restricted = sorted({study["source"] for study in studies if study["restricted"]})
    elif has_traces and config.settings.traces.judged_by == "judge" and not config.judge:
        raise UsageError(f"{config.path}: [traces] there is no judge; name one under [reports]")
    if has_reports:
        return pin_judge(config, store, restricted), True
    return (_judge(config, store, restricted) if has_traces else {}), False


def pin_judge(config: Config, store: Store, restricted: Collection[str]) -> Identity:
    require("reports", "pycocoevalcap")
    if (labeller := config.settings.reports.labeller) and not labeller.exists():
        raise UsageError(
            f"{config.path}: [reports] there is no labeller at {labeller}; correct the path, or"
            " remove the key to use the rules"
        )
    return _judge(config, store, restricted)


def _judge(config: Config, store: Store, restricted: Collection[str]) -> Identity:
    if config.judge is None:
        return {}
    with blame(config.path, "reports.judge"):
        return _pin(config, config.judge, "judge", store, restricted)


def pin_model(config: Config, name: str, store: Store) -> Identity:
    model = config.narrowed([name]).models[name]
    with blame(config.path, f"models.{name}"):
        return _pin(config, model, name, store, _restricted(config))


def _restricted(config: Config) -> list[str]:
    return [name for name, source in config.sources.items() if source.restricted]


def _pin(
    config: Config, model: Backend, name: str, store: Store, restricted: Collection[str]
) -> Identity:
    model.check_privacy(restricted)
    if config.settings.kubernetes:
        model = model.for_pods()
    else:
        require("scoring", *model.needs)
    return model.identify(name, config.settings.seed, config.path.parent, store)


def report_tables(config: Config, store: Store, judge: Identity) -> Shards:
    """`judges` and `answer_labels`, as they stand at a run's start."""
    kinds = [config.judge.kind] if config.judge else []
    judges = ({"kind": kind, "identity": json.dumps(judge, sort_keys=True)} for kind in kinds)
    return store.write_tables(
        judges=make_table("judges", judges),
        answer_labels=make_table("answer_labels", standing_labels(store)),
    )
