"""For use from Python: scoring a model that is held in memory, and asking one question."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from overread.benchmarks.steps import grade
from overread.config import load_config, load_settings
from overread.errors import OverreadError, UsageError, one_line, require
from overread.hashing import draw
from overread.imaging.view import STACK_SLICES
from overread.models import Backend, Batch, Model, Question
from overread.models.decoding.settings import RegionSettings
from overread.models.huggingface import HuggingFace
from overread.models.single import Reply, ask_model
from overread.models.stream import answer_all
from overread.stages.pictures import load_views
from overread.stages.replies import as_row, read
from overread.store import open_store
from overread.store.versions import LATEST, manifest_of
from overread.tables import Row

__all__ = ["Reply", "Scores", "Statements", "ask"]

_SMALL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"

_COLUMNS = ("item_id", "view_id", "study_id", "patient_id", "source", "step", "is_true")


@dataclass(frozen=True)
class Scores:
    """The rates are those of `hallucination_rates`, and None where nothing was answered."""

    # One row a statement, with its `status`, `p_true` and `outcome`.
    responses: pa.Table

    def of_step(self, step: int) -> "Scores":
        return Scores(self.responses.filter(pc.field("step") == step))

    @property
    def n_items(self) -> int:
        return int(self.responses.num_rows)

    @property
    def n_unanswered(self) -> int:
        return self._outcomes().count("unanswered")

    @property
    def hallucination_rate(self) -> float | None:
        return _share(self._outcomes(~pc.field("is_true")), "hallucination")

    @property
    def miss_rate(self) -> float | None:
        return _share(self._outcomes(pc.field("is_true")), "miss")

    @property
    def accuracy(self) -> float | None:
        return _share(self._outcomes(), "correct")

    def _outcomes(self, where: pc.Expression | None = None) -> list[str]:
        rows = self.responses if where is None else self.responses.filter(where)
        return list(rows["outcome"].to_pylist())


class Statements:
    """The `plain` statements of a project's published run, or of a frozen version.

    `limit` takes a seeded sample of the studies. Nothing is written to the store.
    """

    def __init__(
        self, config: str | Path = "overread.toml", version: str = LATEST, limit: int | None = None
    ) -> None:
        settings = load_settings(Path(config))
        self._store = open_store(settings.store)
        self._tables = manifest_of(self._store, version).tables
        columns = (*_COLUMNS, "condition", "prompt", "text")
        table = self._store.read("statements", self._tables["statements"], columns)
        table = table.filter(pc.field("condition") == "plain")
        studies = table["study_id"].unique().to_pylist()
        sample = sorted(studies, key=lambda study: draw(settings.seed, study))[:limit]
        if not sample:
            raise UsageError(f"{config}: there is no statement to score; run the benchmark 'steps'")
        self._by_view: dict[str, list[Row]] = defaultdict(list)
        for row in table.filter(pc.field("study_id").isin(sample)).to_pylist():
            self._by_view[row["view_id"]].append(row)

    def score(self, model: Any, processor: Any = None, **settings: Any) -> Scores:
        """Score a `transformers` model with its processor, or anything that is a `Model`.

        `settings` are keys of a `transformers` table, such as `system`. The model's weights, modes
        and random state are left as they were.
        """
        backend = HuggingFace.parse({"kind": "transformers", "path": "", **settings}, Path.cwd())
        if processor is None:
            if not hasattr(model, "answer"):
                raise UsageError("give the model's processor too: score(model, processor)")
            return self._scores(backend, model)
        from overread.models.loading import unwrapped, with_tiling

        with _evaluating(model := unwrapped(model)):
            processor = with_tiling(copy.deepcopy(processor), backend.tiling)
            return self._scores(backend, backend.scorer(model, processor))

    @cached_property
    def _views(self) -> list[Row]:
        views = self._store.read("views", self._tables["views"])
        return list(views.filter(pc.field("view_id").isin(list(self._by_view))).to_pylist())

    def _scores(self, backend: Backend, model: Model) -> Scores:
        asked: list[list[Row]] = []
        rows: list[Row] = []

        def batches() -> Iterator[Batch]:
            for view, drawn in load_views(self._store, self._views):
                items = self._by_view[view["view_id"]]
                if drawn.npz or len(drawn.pngs) > (backend.max_images or STACK_SLICES):
                    rows.extend({**item, "status": "unsupported"} for item in items)
                    continue
                asked.append(items)
                questions = [
                    Question(item["item_id"], backend.word(item["prompt"], item["text"]))
                    for item in items
                ]
                yield Batch(drawn.pictures, questions)

        for number, answers in enumerate(answer_all(model, batches())):
            if isinstance(answers, Exception):
                raise OverreadError(f"the model failed: {one_line(answers)}") from answers
            rows.extend(
                read(backend, item, as_row(answer, model.scoring_path))
                for item, answer in zip(asked[number], answers, strict=True)
            )
        return Scores(_graded(rows))


def ask(
    image: str | Path | Image.Image,
    question: str,
    decoding: str = "greedy",
    *,
    model: str | None = None,
    config: str | Path | None = None,
    mask: str | Path | None = None,
    max_tokens: int = 32,
) -> Reply:
    """One answer, with a picture of the region that its decoder chose.

    `model` is a name in the config, a Hub name or a folder. By default it is the config's first
    real model, or else a small general one.
    """
    project = load_config(Path(config)) if config else None
    models = project.models if project else {}
    name = model or next((key for key, each in models.items() if each.writes and each.looks), None)
    backend: Backend
    if project and name in models:
        folder, values = project.path.parent, project.settings.models[name]
        own = {key: each for key, each in values.get("decoders", {}).items() if key == decoding}
        backend = models[name].parse(values | {"decodings": [decoding], "decoders": own}, folder)
    else:
        values = {"kind": "transformers", "path": name or _SMALL_MODEL, "decodings": [decoding]}
        backend = HuggingFace.parse(values, folder := Path.cwd())
    require("scoring", *backend.needs)
    return ask_model(
        backend,
        image if isinstance(image, Image.Image) else Path(image),
        question,
        max_tokens=max_tokens,
        mask=Path(mask) if mask else None,
        regions=project.settings.regions if project else RegionSettings(),
        folder=folder,
        location=project.settings.store if project and getattr(backend, "stored", None) else None,
    )


def _graded(rows: Sequence[Row]) -> pa.Table:
    table = pa.table({name: [row[name] for row in rows] for name in (*_COLUMNS, "status")})
    table = table.append_column("p_true", pa.array([row.get("p_true") for row in rows], "float64"))
    return table.append_column("outcome", grade(table)).sort_by("item_id")


def _share(outcomes: list[str], outcome: str) -> float | None:
    answered = len(outcomes) - outcomes.count("unanswered")
    return outcomes.count(outcome) / answered if answered else None


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    # Module by module, since a trainer may keep a frozen encoder in evaluation mode.
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, was_training in modes.items():
            module.training = was_training
