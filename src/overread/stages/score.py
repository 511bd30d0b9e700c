"""Ask one model whatever it has not been asked before, and join the items to its answers."""

import io
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from json import dumps

from PIL import Image

from overread.errors import OverreadError, one_line
from overread.hashing import digest
from overread.models import Model, Question
from overread.progress import Bar, notice
from overread.sources.patients import Patients
from overread.stages.run import Run
from overread.store import Shards
from overread.store.answers import AnswerCache
from overread.tables import Row, make_table

_DECODING = "greedy"

log = logging.getLogger(__name__)


def score(run: Run, name: str) -> Shards:
    run.output("validate")  # exists only if the gate passed
    scoring = _Scoring(run, name)
    counts: Counter[str] = Counter()
    keys = []
    total = run.read("build", "statements", None, "is_true").num_rows
    bar = Bar(run.run_id, f"score {name}", total)
    with AnswerCache(run.store, run.plan.models[name]) as cache:
        for shard in run.parts("render"):
            responses = []
            for origin, response in scoring.responses(shard, cache):
                responses.append({**response, "model": name, "decoding": _DECODING})
                counts.update((origin, response["status"]))
                bar.advance()
            responses.sort(key=lambda response: response["item_id"])
            keys.append(run.store.write("tables/responses", make_table("responses", responses)))
    allowed = run.config.settings.max_unanswered_share
    if counts["error"] > allowed * (counts["error"] + counts["ok"]):
        raise OverreadError(
            f"model '{name}' failed on {counts['error']} of {total} items, and max_unanswered_share"
            f" is {allowed:g}; the last error: {scoring.last_error}"
        )
    if scoring.backend.trained_on and not counts["excluded"]:
        notice(run.run_id, f"{name}: trained_on matches none of this run's patients")
    summary = {
        "model": name,
        "kind": scoring.backend.kind,
        "is_control": scoring.backend.is_control,
        "identity": dumps(run.plan.models[name], sort_keys=True),
        "items_scored": counts["scored"],
        "items_reused": counts["reused"],
    }
    return {"responses": keys, **run.store.write_tables(models=make_table("models", [summary]))}


@dataclass
class _Scoring:
    run: Run
    name: str
    last_error: str = ""

    def __post_init__(self) -> None:
        self.backend = self.run.config.models[self.name]

    @cached_property
    def model(self) -> Model:
        """Loaded on first use, so that a night with nothing new loads no weights."""
        bar = Bar(self.run.run_id, f"load {self.name}", 1) if not self.backend.is_control else None
        try:
            model = self.backend.load(self.run.plan.models[self.name], self.run.config.path.parent)
        except OverreadError as error:
            raise OverreadError(f"model '{self.name}': {error}") from error
        if bar:
            bar.advance()
        return model

    def responses(self, shard: str, cache: AnswerCache) -> Iterator[tuple[str, Row]]:
        """Each item's response, and whether it was `scored`, `reused` or `left_out`."""
        views = {row["view_id"]: row for row in self.run.read("render", "views", shard).to_pylist()}
        excluded = self._excluded_patients(shard)
        columns = ["item_id", "view_id", "patient_id", "prompt", "is_true"]
        pending: dict[str, list[Row]] = defaultdict(list)
        for item in self.run.store.read(
            "statements", [self.run.built("statements", shard)], columns
        ).to_pylist():
            asked = (views[item["view_id"]]["pixel_hash"], item["prompt"], _DECODING)
            item["request_id"] = item["item_id"] if self.backend.is_control else digest(*asked)
            if item["patient_id"] in excluded:
                yield "left_out", {**item, "status": "excluded"}
            elif answer := cache.get(item["request_id"]):
                yield "reused", {**item, **answer}
            else:
                pending[item["view_id"]].append(item)
        for view_id, picture in self._pictures([views[view_id] for view_id in pending]):
            for item, answer in zip(
                pending[view_id], self._ask(picture, pending[view_id]), strict=True
            ):
                # Two studies can share their pixels. The first answer stands, tonight and later.
                yield "scored", {**item, **cache.add({"request_id": item["request_id"], **answer})}

    def _excluded_patients(self, shard: str) -> set[str]:
        seen = self.run.plan.trained_on[self.name]
        patients = Patients.of(seen["patients"])
        return {
            study["patient_id"]
            for study in self.run.read(
                "ingest", "studies", shard, "patient_id", "split"
            ).to_pylist()
            if study["split"] in seen["splits"] or patients.has(*study["patient_id"].split(":", 1))
        }

    def _pictures(self, views: list[Row]) -> Iterator[tuple[str, Image.Image | None]]:
        if self.backend.is_control:
            yield from ((view["view_id"], None) for view in views)
            return
        wanted = defaultdict(list)
        for view in views:
            wanted[view["pictures_key"]].append(view["view_id"])
        for key, view_ids in wanted.items():
            stored = {
                row["view_id"]: row["png"]
                for row in self.run.store.read("pictures", [key]).to_pylist()
            }
            yield from ((view_id, Image.open(io.BytesIO(stored[view_id]))) for view_id in view_ids)

    def _ask(self, picture: Image.Image | None, items: list[Row]) -> list[Row]:
        model = self.model
        questions = [
            Question(
                item["item_id"],
                item["prompt"],
                item["is_true"] if self.backend.is_control else None,
            )
            for item in items
        ]
        try:
            answers = model.answer(picture, questions)
        except Exception as error:  # a failure is a row, and is tried again next run
            log.exception("Model %s failed on view %s", self.name, items[0]["view_id"])
            return [self._failure(one_line(error))] * len(items)
        return [
            {
                "status": "ok",
                "p_true": answer.p_true,
                "answer_mass": answer.answer_mass,
                "text": "Yes" if answer.p_true > 0.5 else "No" if answer.p_true < 0.5 else None,
                "scoring_path": model.scoring_path,
            }
            if math.isfinite(answer.p_true)
            else self._failure('the logits are not numbers; try dtype = "float32"')
            for answer in answers
        ]

    def _failure(self, cause: str) -> Row:
        self.last_error = cause
        return {"status": "error", "text": cause}
