"""For use from Python: scoring a model that is held in memory, and asking one question."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from overread.benchmarks.installed import load_benchmark
from overread.config.settings import DEFAULT_BENCHMARK, load_settings
from overread.core.answers import Response
from overread.core.batching import Model
from overread.core.decodings import GREEDY
from overread.core.errors import UsageError
from overread.core.hashing import draw
from overread.core.outcomes import grade_verdict
from overread.core.requests import PLAIN, Request, VerdictRequest
from overread.models.backend import Backend
from overread.models.providers.huggingface import HuggingFace
from overread.pipeline.ask import Reply, ask
from overread.pipeline.plan.training_overlap import declared, studies_seen
from overread.pipeline.scoring.loop import AskLoop
from overread.pipeline.scoring.questions import QuestionMaker
from overread.pipeline.scoring.requests import ItemShard
from overread.sources.remote import Remote
from overread.store import open_store
from overread.store.versions import LATEST, manifest_of

__all__ = ["Reply", "Scores", "Statements", "ask"]


@dataclass(frozen=True)
class Scores:
    """A model's rates, as in `hallucination_rates`. A rate is None if nothing was answered."""

    # There is a row for each statement, with its `status`, `p_true` and `outcome`.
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
    def skill(self) -> float | None:
        """One minus both rates, times the share answered.

        A model that ignores the picture scores 0.
        """
        sides = [self._outcomes(pc.field("is_true") == side) for side in (True, False)]
        if not all(sides):
            return None
        if self.hallucination_rate is None or self.miss_rate is None:
            return 0.0
        answered = sum(1 - side.count("unanswered") / len(side) for side in sides) / 2
        return (1 - self.hallucination_rate - self.miss_rate) * answered

    @property
    def accuracy(self) -> float | None:
        return _share(self._outcomes(), "correct")

    def _outcomes(self, where: pc.Expression | None = None) -> list[str]:
        rows = self.responses if where is None else self.responses.filter(where)
        return list(rows["outcome"].to_pylist())


class Statements:
    """The `plain` statements that need the image, of a published run or a frozen version.

    `limit` takes a seeded sample of the studies. Nothing is written to the store. `benchmark` can
    be any that asks for verdicts.
    """

    def __init__(
        self,
        config: str | Path = "overread.toml",
        version: str = LATEST,
        limit: int | None = None,
        benchmark: str = DEFAULT_BENCHMARK,
    ) -> None:
        settings, spec = load_settings(Path(config)), load_benchmark(benchmark)
        self._store, self._remote = open_store(settings.store), Remote(settings.s3.server)
        self._folder = Path(config).absolute().parent
        self._tables = manifest_of(self._store, version).tables
        items = (
            ItemShard(self._store, spec, self._tables) if spec.items.name in self._tables else None
        )
        self._requests: list[Request] = []
        n_studies = 0
        for study in sorted(items.spans, key=partial(draw, settings.seed)) if items else ():
            if items and n_studies != limit:
                plain = [
                    request
                    for request in items.requests(study)
                    if request.condition == PLAIN
                    and isinstance(request.wanted, VerdictRequest)
                    and request.wanted.needs_image
                ]
                self._requests += plain
                n_studies += bool(plain)
        if not self._requests:
            raise UsageError(
                f"{config}: there is no statement to score; run the benchmark '{benchmark}'"
            )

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
        from overread.inference.loading import unwrapped, with_tiling

        with _evaluating(model := unwrapped(model)):
            processor = with_tiling(copy.deepcopy(processor), backend.tiling)
            return self._scores(backend, backend.scorer(model, processor))

    def _scores(self, backend: Backend, model: Model) -> Scores:
        views, studies = (
            self._store.read(name, self._tables[name]).to_pylist() for name in ("views", "studies")
        )
        patients = {row["study_id"]: row["patient_id"] for row in studies}
        splits = {row["split"] for row in studies if row["split"]}
        seen = studies_seen(
            declared(backend.trained_on, self._folder, self._remote, splits), studies
        )
        if not (
            requests := [request for request in self._requests if request.study_id not in seen]
        ):
            raise UsageError("trained_on leaves no patient to score; use a version with others")
        make_question = QuestionMaker(backend, views={row["view_id"]: row for row in views})
        loop = AskLoop(self._store, backend, lambda: model)
        rows = [
            {
                **{name: getattr(request, name) for name in ("item_id", "view_id", "study_id")},
                "patient_id": patients[request.study_id],
                **{name: getattr(request, name) for name in ("source", "step", "is_true")},
                "status": answer.status,
                "p_true": answer.p_true,
                "outcome": grade_verdict(Response(request, "", GREEDY, answer)).result,
            }
            for request, _, answer, _ in loop.ask(
                ((request, GREEDY, None) for request in requests), make_question
            )
        ]
        table = pa.Table.from_pylist(rows).sort_by("item_id")
        at = table.column_names.index("p_true")
        return Scores(table.set_column(at, "p_true", table["p_true"].cast("float64")))


def _share(outcomes: list[str], outcome: str) -> float | None:
    answered = len(outcomes) - outcomes.count("unanswered")
    return outcomes.count(outcome) / answered if answered else None


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    # Each module's mode is saved, since a trainer may keep a frozen encoder in evaluation mode.
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, was_training in modes.items():
            module.training = was_training
