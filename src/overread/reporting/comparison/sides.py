"""What the names in `overread compare A B` stand for, and whose answers are set side by side."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

from overread.benchmarks.runs import open_run
from overread.core.decodings import GREEDY
from overread.core.errors import UsageError, suggest
from overread.pipeline.compare.scored_models import ScoredModel, scored_models
from overread.store import Manifest, Store
from overread.store.versions import LATEST, PREVIOUS, evaluations, frozen_versions, manifest_of

Pair = tuple[ScoredModel, ScoredModel]


@dataclass(frozen=True)
class ComparisonSide:
    """The scored that a name allows, and whether it names their model and decoding."""

    scored: list[ScoredModel]
    model: str | None = None
    decoding: str | None = None


def side_of(store: Store, name: str) -> ComparisonSide:
    """`MODEL:DECODING@RUN`, or any part of that. A bare word is a model, a decoding or a run."""
    who, has_run, run_name = name.partition("@")
    if not has_run and ":" not in name:
        # A store may have evaluations and no published run.
        latest = scored_models(open_run(store)) if store.latest_run_id() else []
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
    scored = scored_models(open_run(store, run))
    model, has_decoding, decoding = who.partition(":")
    models = {each.model for each in scored}
    if not has_decoding and model not in models and model in {each.decoding for each in scored}:
        model, decoding = "", model
    if model and model not in models:
        _refuse_failed(store, run, model)
        raise UsageError(f"run {run.run_id} has no model '{model}'; {suggest(model, models)}")
    scored = [each for each in scored if model in ("", each.model)]
    decodings = {each.decoding for each in scored}
    if decoding and decoding not in decodings:
        cure = suggest(decoding, decodings)
        raise UsageError(f"'{name}' has no answers under the decoding '{decoding}'; {cure}")
    chosen = [each for each in scored if decoding in ("", each.decoding)]
    return ComparisonSide(chosen, model or None, decoding or None)


def pairs_of(a: ComparisonSide, b: ComparisonSide) -> list[Pair]:
    """What a name leaves open is matched with the other side's."""
    models = _matched(*({each.model for each in side.scored} for side in (a, b)))
    pairs = []
    for model_a, model_b in models:
        own = [
            {each.decoding: each for each in side.scored if each.model == model}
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
