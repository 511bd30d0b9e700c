"""Putting one shard's items to a model: from its cache where possible, and round by round."""

import logging
import traceback
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow.compute as pc

from overread.benchmarks.steps.conditions import verdict_mark
from overread.errors import OverreadError, one_line
from overread.hashing import draw
from overread.models import Answer, Batch, Model, VolumeModel
from overread.models.decodings import GREEDY
from overread.models.stream import answer_all, caught
from overread.progress import Bar
from overread.stages.drift import check_drift
from overread.stages.hosting import Host
from overread.stages.items import Items, question, request_id
from overread.stages.pictures import Drawn, load_views
from overread.stages.replies import as_row, failure, read
from overread.stages.run import Run
from overread.stages.seen import excluded_patients
from overread.stages.tracing import freeze_visual
from overread.store.answers import AnswerCache
from overread.tables import Row

# On a slow path, a question's logits are kept until its batch is done.
_QUESTIONS_PER_CALL = 512

log = logging.getLogger(__name__)

# A response, and whether it was `scored`, `reused` or `left_out`.
Responses = Iterator[tuple[str, Row]]


@dataclass
class Asking:
    run: Run
    name: str
    cache: AnswerCache
    # Finds what would be scored, and asks nothing.
    is_rehearsal: bool = False
    tokens: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        run = self.run
        self.backend = run.config.models[self.name]
        self.host = Host(
            run.store, self.backend, run.plan.models[self.name], run.config.path.parent
        )
        self._rechecks = 0 if self.is_rehearsal else self.backend.rechecks
        # By the studies and not the config, since a frozen version brings its own.
        studies = run.read("ingest", "studies", None, "source", "restricted")
        self._restricted = set(studies.filter(pc.field("restricted"))["source"].to_pylist())
        self.backend.check_privacy(self._restricted)

    @property
    def model(self) -> Model:
        if self.host.loaded or not self.backend.computes_here:
            return self.host.model
        bar = Bar(self.run.run_id, f"load {self.name}", 1)
        model = self.host.model
        bar.advance()
        return model

    def responses(self, shard: str, studies: list[str] | None = None) -> Responses:
        excluded = excluded_patients(self.run, self.name, shard)
        own = Items(self.run, self.backend, shard, studies, is_rehearsal=self.is_rehearsal)
        for items in own.groups():
            yield from self._rounds(items, excluded)

    def _rounds(self, items: list[Row], excluded: set[str]) -> Responses:
        earlier: dict[tuple[str, str], Row] = {}
        first_round = [item for item in items if not _quotes(item)]
        for origin, response in self._round(first_round, excluded):
            earlier[response["item_id"], response["decoding"]] = response
            yield origin, response
        second_round = []
        for item in filter(_quotes, items):
            priors = [earlier[item_id, item["decoding"]] for item_id in _quotes(item)]
            if cause := self._quote(item, priors):
                yield "left_out", {**item, "request_id": item["item_id"], **cause}
            else:
                second_round.append(item)
        yield from self._round(second_round, excluded)

    def _quote(self, item: Row, priors: list[Row]) -> Row | None:
        """Put the model's own earlier answers in. Returns why it cannot be asked, if so."""
        if any(prior["status"] == "error" for prior in priors):
            return failure("an earlier step that it quotes failed")
        if "given" in item:
            return freeze_visual(self.backend, item, priors[0])
        for prior in priors:
            mark = verdict_mark(prior["item_id"])
            item["prompt"] = item["prompt"].replace(mark, self._verdict(prior))
        return None

    def _verdict(self, response: Row) -> str:
        if response["status"] != "ok" or response["p_true"] == 0.5:
            return "none"
        return self.backend.verdict_words[response["p_true"] < 0.5]

    def _round(self, items: list[Row], excluded: set[str]) -> Responses:
        for item in items:
            item["request_id"] = request_id(self.backend, item)
        known = self.cache.find(item["request_id"] for item in items)
        self._recheck([item for item in items if item["request_id"] in known], known)
        pending: dict[str, list[Row]] = defaultdict(list)
        for item in items:
            if item["patient_id"] in excluded:
                yield "left_out", {**item, "status": "excluded"}
            elif item["lack"]:
                yield "left_out", {**item, "status": "unsupported", "text": item["lack"]}
            elif answer := known.get(item["request_id"]):
                yield "reused", read(self.backend, item, answer)
            elif self.is_rehearsal:
                yield "scored", {**item, "status": "unasked"}
            else:
                pending[item["request_id"]].append(item)
        for answers in self._ask([same[0] for same in pending.values()]):
            self.cache.add(answers)
            for answer in answers:
                origin = "left_out" if answer["status"] == "missing" else "scored"
                for item in pending[answer["request_id"]]:
                    yield origin, read(self.backend, item, answer)

    def _recheck(self, cached: list[Row], known: dict[str, Row]) -> None:
        """Once a job, on other items each run."""
        if not self._rechecks or not cached:
            return
        # Free text varies too much from try to try, and is used only where there is nothing else.
        fit = [item for item in cached if not item["writing"]] or [
            item for item in cached if item["decoding"] == GREEDY
        ]
        by_id = {item["request_id"]: item for item in fit}
        chosen = sorted(by_id, key=lambda key: draw(self.run.run_id, key))[: self._rechecks]
        self._rechecks = 0
        check_drift(
            [
                (read(self.backend, by_id[key], known[key]), read(self.backend, by_id[key], now))
                for answers in self._ask([by_id[key] for key in chosen])
                for now in answers
                if (key := now["request_id"])
            ]
        )

    def _ask(self, items: list[Row]) -> Iterator[list[Row]]:
        """The answers to distinct requests, a batch at a time."""
        if not items:
            return
        model, asked = self.model, deque[list[Row]]()
        if isinstance(model, VolumeModel) and self.backend.looks:
            for drawn, some in self.batches(list(filter(_shows_volume, items))):
                assert drawn, "a volume is asked with its arrays"
                questions = [question(self.backend, item) for item in some]
                yield self._rows(some, caught(model.answer_volume, drawn.arrays, questions))
            items = [item for item in items if not _shows_volume(item)]

        def batches() -> Iterator[Batch]:
            for drawn, some in self.batches(items):
                asked.append(some)
                questions = [question(self.backend, item) for item in some]
                yield Batch(drawn.pictures if drawn else [], questions)

        for answers in answer_all(model, batches()):
            yield self._rows(asked.popleft(), answers)
        if asked:
            raise OverreadError(f"its back end gave no answers to {len(asked)} batches; mend that")

    def batches(self, items: list[Row]) -> Iterator[tuple[Drawn | None, list[Row]]]:
        by_pixels: dict[str | None, list[Row]] = defaultdict(list)
        for item in items:
            by_pixels[item["pixels"]].append(item)
        looks = self.backend.looks
        views = [own[0]["shown"] for pixels, own in by_pixels.items() if pixels and looks]
        for pixels, own in by_pixels.items():
            if not (pixels and looks):
                yield from ((None, some) for some in _cut(own))
        for view, drawn in load_views(self.run.store, views):
            yield from ((drawn, some) for some in _cut(by_pixels[view["pixel_hash"]]))

    def _rows(self, items: list[Row], answers: list[Answer] | Exception) -> list[Row]:
        if not isinstance(answers, Exception) and len(answers) != len(items):
            answers = ValueError(f"{len(answers)} answers were given to {len(items)} questions")
        if isinstance(answers, Exception):
            # An error can quote its prompt, and a retrieved prompt quotes a report.
            has_reports = any(item["condition"] == "retrieved" for item in items)
            cause = (
                type(answers).__name__ if has_reports and self._restricted else one_line(answers)
            )
            frames = "".join(traceback.format_tb(answers.__traceback__))
            log.error("%s failed on view %s: %s\n%s", self.name, items[0]["view_id"], cause, frames)
            rows = [failure(cause)] * len(items)
        else:
            rows = [as_row(answer, self.model.scoring_path) for answer in answers]
            for name in ("input_tokens", "output_tokens"):
                self.tokens[name] += sum(row.get(name) or 0 for row in rows)
        return [
            {**row, "request_id": item["request_id"]} for item, row in zip(items, rows, strict=True)
        ]


def _quotes(item: Row) -> list[str]:
    """The items whose answers go into its request."""
    if item.get("frozen_from"):
        return [item["frozen_from"]]
    return item["context_from"] if item["condition"] == "prior_own" else []


def _shows_volume(item: Row) -> bool:
    return bool(item["shown"] and item["shown"]["depth"] == "volume")


def _cut(items: list[Row]) -> Iterator[list[Row]]:
    starts = range(0, len(items), _QUESTIONS_PER_CALL)
    return (items[at : at + _QUESTIONS_PER_CALL] for at in starts)
