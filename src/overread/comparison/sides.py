"""What the names in `overread compare A B` stand for, and whose answers are set side by side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import product

from overread.errors import UsageError, suggest
from overread.hashing import bytes_digest
from overread.store import Manifest, Store
from overread.store.versions import LATEST, PREVIOUS, evaluations, frozen_versions, manifest_of

GREEDY = "greedy"


@dataclass(frozen=True)
class Answerer:
    """One model under one decoding, in one run."""

    run_id: str
    model: str
    decoding: str
    is_control: bool
    model_hash: str | None
    # Of each benchmark that it was asked.
    versions: dict[str, str] = field(compare=False)


Pair = tuple[Answerer, Answerer]


@dataclass(frozen=True)
class Side:
    """The answerers that a name allows, and whether it names their model and decoding."""

    answerers: list[Answerer]
    model: str | None = None
    decoding: str | None = None


def model_hash(identity: str | None) -> str | None:
    """As in `leaderboard`. The models of an audit have no identity."""
    return bytes_digest(identity.encode())[:12] if identity else None


def answerers_of(store: Store, run: Manifest) -> list[Answerer]:
    models = {row["model"]: row for row in store.read("models", run.tables["models"]).to_pylist()}
    found: dict[tuple[str, str], dict[str, str]] = {}
    # Open questions alone give no row of rates.
    for mart in (name for name in ("pooled_rates", "vqa_scores") if name in run.tables):
        for row in store.read(mart, run.tables[mart]).to_pylist():
            versions = found.setdefault((row["model"], row["decoding"]), {})
            versions[row["benchmark"]] = row["benchmark_version"]
    return [
        Answerer(
            run.run_id,
            model,
            decoding,
            models[model]["is_control"],
            model_hash(models[model]["identity"]),
            versions,
        )
        for (model, decoding), versions in sorted(found.items())
    ]


def watched(answerers: Collection[Answerer], named: Sequence[str]) -> set[str]:
    """The models that can fail the gate. A control is an instrument, unless there is no other."""
    real = {each.model for each in answerers if not each.is_control}
    return set(named) or real or {each.model for each in answerers}


def side_of(store: Store, name: str) -> Side:
    """`MODEL:DECODING@RUN`, or any part of that. A bare word is a model, a decoding or a run."""
    who, has_run, run_name = name.partition("@")
    if not has_run and ":" not in name:
        # A store may have evaluations and no published run.
        latest = answerers_of(store, store.published()) if store.latest_run_id() else []
        own = {word for each in latest for word in (each.model, each.decoding)}
        is_run = _is_run(store, name)
        if is_run and name in own:
            raise UsageError(f"'{name}' names two things; write '{name}@latest' or '@{name}'")
        if is_run or name == PREVIOUS or not latest:
            who, run_name = "", name
        elif name not in own:
            _refuse_failed(store, store.published(), name)
            known = {*own, LATEST, PREVIOUS, *frozen_versions(store), *evaluations(store)}
            raise UsageError(f"no model, decoding or run is named '{name}'; {suggest(name, known)}")
    run = manifest_of(store, run_name or LATEST)
    answerers = answerers_of(store, run)
    model, has_decoding, decoding = who.partition(":")
    models = {each.model for each in answerers}
    if not has_decoding and model not in models and model in {each.decoding for each in answerers}:
        model, decoding = "", model
    if model and model not in models:
        _refuse_failed(store, run, model)
        raise UsageError(f"run {run.run_id} has no model '{model}'; {suggest(model, models)}")
    answerers = [each for each in answerers if model in ("", each.model)]
    decodings = {each.decoding for each in answerers}
    if decoding and decoding not in decodings:
        cure = suggest(decoding, decodings)
        raise UsageError(f"'{name}' has no answers under the decoding '{decoding}'; {cure}")
    chosen = [each for each in answerers if decoding in ("", each.decoding)]
    return Side(chosen, model or None, decoding or None)


def pairs_of(a: Side, b: Side) -> list[Pair]:
    """What a name leaves open is matched with the other side's."""
    models = _matched(*({each.model for each in side.answerers} for side in (a, b)))
    pairs = []
    for model_a, model_b in models:
        own = [
            {each.decoding: each for each in side.answerers if each.model == model}
            for side, model in ((a, model_a), (b, model_b))
        ]
        # Two models, or a decoding and its model, meet under greedy unless told otherwise.
        if model_a != model_b or a.decoding or b.decoding:
            own = [{GREEDY: each[GREEDY]} if GREEDY in each else each for each in own]
        pairs += [(own[0][x], own[1][y]) for x, y in _matched(*own)]
    return pairs


def _matched(a: Collection[str], b: Collection[str]) -> list[tuple[str, str]]:
    if len(a) == len(b) == 1:
        return list(product(a, b))
    return [(name, name) for name in sorted(a) if name in b]


def _is_run(store: Store, name: str) -> bool:
    try:
        manifest_of(store, name)
    except UsageError:
        return False
    return True


def failed_models(store: Store, run: Manifest) -> dict[str, str]:
    rows = store.read("models", run.tables["models"]).to_pylist()
    return {row["model"]: row["error"] for row in rows if row["error"]}


def _refuse_failed(store: Store, run: Manifest, model: str) -> None:
    if error := failed_models(store, run).get(model):
        raise UsageError(f"model '{model}' failed in run {run.run_id}, and has no answers: {error}")
