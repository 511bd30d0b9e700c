"""Fine-tune one adapter on a run's gold traces or statements, and put it in the store."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

from PIL import Image

from overread import __version__
from overread.core.errors import OverreadError
from overread.core.hashing import digest
from overread.core.progress import ProgressBar, count, notice
from overread.core.scratch import scratch_folder
from overread.core.tables import Row
from overread.inference.self_check import feature_cache
from overread.inference.tokenisation import Pictures
from overread.inference.training.trainer import Example, Trainer
from overread.inference.training.verdicts import VerdictExample
from overread.models.providers.huggingface import HuggingFace
from overread.pipeline.plan.training_overlap import seen_in
from overread.pipeline.run import Run
from overread.pipeline.scoring.model_loader import gpu_lock
from overread.store import Shards, adapters
from overread.store.pictures import load_views

# Raise this when a change alters the weights that a recipe gives, so that no stale checkpoint is
# resumed.
_VERSION = 2


def train(run: Run) -> Shards:
    run.output("validate")  # exists only if the gate passed
    name, settings = run.plan.training["name"], run.config.settings
    if adapters.adapters(run.store).get(name, {}).get("run_id") == run.run_id:
        return {}
    ((model, identity),) = run.plan.models.items()
    backend = run.config.models[model]
    assert isinstance(backend, HuggingFace), "the config allows no other kind to be trained"
    (spec,) = run.benchmarks
    assert spec.training, "the config of a fine-tune has that benchmark alone"
    items = sorted(run.read("build", spec.items.name).to_pylist(), key=itemgetter("item_id"))
    views = {row["view_id"]: row for row in run.read("render", "views").to_pylist()}
    supervision = settings.finetune.supervision
    targets = [
        (item, reply) for item in items if (reply := spec.training.target(item, supervision))
    ]
    examples = _examples(backend, targets, views, is_verdict=supervision == "verdict")
    recipe = {**settings.finetune.recipe(len(examples)), "seed": settings.seed, "base": identity}
    key = digest(_VERSION, recipe, examples)
    with gpu_lock(run.store), _spooled(run, list(views.values())) as pictures_of:
        loaded = backend.trainable(identity, run.config.path.parent)
        features = feature_cache(*loaded, run.store, settings.feature_cache_gb)
        trainer = Trainer(*loaded, settings.finetune, settings.seed, features)
        _fit(run, trainer, key, examples, pictures_of)
    count({"examples": len(examples), "steps": len(trainer.losses)})
    record: dict[str, Any] = {
        **recipe,
        "path": backend.path,
        "overread_version": __version__,
        "n_examples": len(examples),
        "losses": trainer.losses,
        **seen_in(run, {item["patient_id"] for item, _ in targets}),
    }
    files = {**trainer.files(), adapters.RECORD: json.dumps(record, sort_keys=True).encode()}
    adapters.save_adapter(run.store, name, files, run.run_id)
    run.store.blobs.delete(adapters.CHECKPOINTS + key)
    return {}


def _examples(
    backend: HuggingFace, targets: list[tuple[Row, str]], views: dict[str, Row], *, is_verdict: bool
) -> list[Example | VerdictExample]:
    if not is_verdict:
        return [
            Example(views[item["view_id"]]["pixel_hash"], item["prompt"], reply)
            for item, reply in targets
        ]
    # A view's statements share its picture, and so make one example.
    words = dict(zip(("Yes", "No"), backend.answer_words, strict=True))
    by_view: dict[str, VerdictExample] = {}
    for item, reply in targets:
        pixels = views[item["view_id"]]["pixel_hash"]
        example = by_view.setdefault(pixels, VerdictExample(pixels, [], []))
        example.prompts.append(backend.word(item["prompt"], item["text"]))
        example.words.append(words[reply])
    return list(by_view.values())


def _fit(
    run: Run,
    trainer: Trainer,
    key: str,
    examples: list[Example | VerdictExample],
    pictures_of: Callable[[str], Pictures],
) -> None:
    settings = run.config.settings.finetune
    steps = settings.steps_for(len(examples))
    try:
        if state := adapters.load_checkpoint(run.store, key):
            trainer.restore(state)
            notice(run.run_id, f"training resumed after step {len(trainer.losses):,} of {steps:,}")
    except OverreadError as error:
        notice(run.run_id, f"{error}, so training started again")
    bar = ProgressBar(run.run_id, f"train {run.plan.training['name']}", steps)
    bar.advance(len(trainer.losses))
    saved_at = time.monotonic()
    try:
        for loss in trainer.run(examples, pictures_of):
            if time.monotonic() - saved_at >= settings.checkpoint_seconds:
                adapters.save_checkpoint(run.store, key, trainer.checkpoint())
                saved_at = time.monotonic()
            bar.advance(detail=f"the loss is {loss:.4f}")
    except KeyboardInterrupt:
        if trainer.is_settled and trainer.losses:
            adapters.save_checkpoint(run.store, key, trainer.checkpoint())
        raise


@contextmanager
def _spooled(run: Run, views: list[Row]) -> Iterator[Callable[[str], Pictures]]:
    """Copy the pictures to scratch files, since training reads them in random order."""
    with scratch_folder() as name:
        counts = {}
        for view, drawn in load_views(run.store, views):
            counts[view["pixel_hash"]] = len(drawn.pngs)
            for number, png in enumerate(drawn.pngs):
                Path(name, f"{view['pixel_hash']}-{number}").write_bytes(png)
        yield lambda key: [Image.open(Path(name, f"{key}-{n}")).copy() for n in range(counts[key])]
