"""Putting one shard's items to a model: from its cache where possible, and round by round."""

import json
import logging
import math
import traceback
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from overread.benchmarks.steps.conditions import verdict_mark
from overread.errors import one_line
from overread.hashing import digest
from overread.imaging.view import STACK_SLICES
from overread.models import Answer, Cue, Model, Question, VolumeModel
from overread.progress import Bar
from overread.sources.patients import Patients
from overread.stages.pictures import Drawn, load_views
from overread.stages.run import Run
from overread.store.answers import AnswerCache
from overread.tables import Row

DECODING = "greedy"
_COLUMNS = (
    *("item_id", "view_id", "view", "study_id", "patient_id"),
    *("prompt", "is_true", "step", "condition", "context_from"),
)
# A question's logits are as many as the vocabulary's words.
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

    def __post_init__(self) -> None:
        self.backend = self.run.config.models[self.name]

    @cached_property
    def model(self) -> Model:
        """Loaded on first use, so that a night with nothing new loads no weights."""
        bar = Bar(self.run.run_id, f"load {self.name}", 1) if not self.backend.is_control else None
        model = self.backend.load(self.run.plan.models[self.name], self.run.config.path.parent)
        if bar:
            bar.advance()
        return model

    def responses(self, shard: str, studies: list[str] | None = None) -> Responses:
        views = {row["view_id"]: row for row in self.run.read("render", "views", shard).to_pylist()}
        excluded = self._excluded_patients(shard)
        items = self.run.statements(shard, *_COLUMNS, of=studies).to_pylist()
        earlier: dict[str, Row] = {}
        first_round = [item for item in items if item["condition"] != "prior_own"]
        for origin, response in self._round(first_round, views, excluded):
            earlier[response["item_id"]] = response
            yield origin, response
        second_round = []
        for item in (item for item in items if item["condition"] == "prior_own"):
            priors = [earlier[item_id] for item_id in item["context_from"]]
            if any(prior["status"] == "error" for prior in priors):
                failure = _failure("an earlier step that it quotes failed")
                yield "left_out", {**item, "request_id": item["item_id"], **failure}
                continue
            for prior in priors:
                verdict = prior.get("text") if prior["status"] == "ok" else None
                item["prompt"] = item["prompt"].replace(
                    verdict_mark(prior["item_id"]), verdict or "none"
                )
            second_round.append(item)
        yield from self._round(second_round, views, excluded)

    def _round(self, items: list[Row], views: dict[str, Row], excluded: set[str]) -> Responses:
        # By pixels, since two views can be one picture. A blind item has none.
        pending: dict[str | None, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        shown = {}
        unsupported = {key: cause for key, view in views.items() if (cause := self._lacks(view))}
        for item in items:
            is_blind = item["condition"] == "blind"
            item["pixels"] = None if is_blind else views[item["view_id"]]["pixel_hash"]
            asked = (item["pixels"], item["prompt"], DECODING)
            item["request_id"] = item["item_id"] if self.backend.is_control else digest(*asked)
        known = self.cache.find(item["request_id"] for item in items) if items else {}
        for item in items:
            if item["patient_id"] in excluded:
                yield "left_out", {**item, "status": "excluded"}
            elif cause := unsupported.get(item["view_id"]):
                yield "left_out", {**item, "status": "unsupported", "text": cause}
            elif answer := known.get(item["request_id"]):
                yield "reused", {**item, **answer}
            elif self.is_rehearsal:
                yield "scored", {**item, "status": "unasked"}
            else:
                pending[item["pixels"]][item["request_id"]].append(item)
                if item["pixels"]:
                    shown[item["pixels"]] = views[item["view_id"]]
        if self.backend.is_control:
            for requests in pending.values():
                yield from self._ask(None, requests)
            return
        yield from self._ask(None, pending.get(None, {}))
        for view, drawn in load_views(self.run.store, shown.values()):
            yield from self._ask(drawn, pending[view["pixel_hash"]])

    def _lacks(self, view: Row) -> str | None:
        depth = json.loads(view["specification"]).get("depth")
        if depth == "volume" and not self.backend.takes_volumes:
            return "the model takes no volume"
        if depth == "stack" and (self.backend.max_images or STACK_SLICES) < STACK_SLICES:
            return f"a stack has {STACK_SLICES} pictures, which is more than max_images"
        return None

    def _excluded_patients(self, shard: str) -> set[str]:
        seen = self.run.plan.trained_on[self.name]
        patients = Patients.of(seen["patients"])
        studies = self.run.read("ingest", "studies", shard, "patient_id", "split").to_pylist()
        return {
            study["patient_id"]
            for study in studies
            if study["split"] in seen["splits"] or patients.has(*study["patient_id"].split(":", 1))
        }

    def _ask(self, drawn: Drawn | None, requests: dict[str, list[Row]]) -> Responses:
        groups = list(requests.values())
        for start in range(0, len(groups), _QUESTIONS_PER_CALL):
            batch = groups[start : start + _QUESTIONS_PER_CALL]
            answers = [
                {"request_id": items[0]["request_id"], **answer}
                for items, answer in zip(
                    batch, self._answers(drawn, [items[0] for items in batch]), strict=True
                )
            ]
            self.cache.add(answers)
            for items, answer in zip(batch, answers, strict=True):
                yield from (("scored", {**item, **answer}) for item in items)

    def _answers(self, drawn: Drawn | None, items: list[Row]) -> list[Row]:
        model, is_control = self.model, self.backend.is_control
        questions = [
            Question(
                item["item_id"],
                item["prompt"],
                Cue(item["is_true"], item["step"], item["condition"]) if is_control else None,
            )
            for item in items
        ]
        try:
            if drawn and drawn.npz and isinstance(model, VolumeModel):
                answers = model.answer_volume(drawn.arrays, questions)
            else:
                answers = model.answer(drawn.pictures if drawn else [], questions)
        except Exception as error:  # a failure is a row, and is tried again next run
            # An error can quote its prompt, and a retrieved prompt quotes a report.
            has_reports = any(item["condition"] == "retrieved" for item in items)
            cause = type(error).__name__ if has_reports and self._is_restricted else one_line(error)
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("%s failed on view %s: %s\n%s", self.name, items[0]["view_id"], cause, frames)
            return [_failure(cause)] * len(items)
        return [self._row(answer) for answer in answers]

    def _row(self, answer: Answer) -> Row:
        if not math.isfinite(answer.p_true):
            return _failure('the logits are not numbers; try dtype = "float32"')
        return {
            "status": "ok",
            "p_true": answer.p_true,
            "answer_mass": answer.answer_mass,
            "text": "Yes" if answer.p_true > 0.5 else "No" if answer.p_true < 0.5 else None,
            "scoring_path": self.model.scoring_path,
        }

    @cached_property
    def _is_restricted(self) -> bool:
        return any(self.run.read("ingest", "studies", None, "restricted")[0].to_pylist())


def _failure(cause: str) -> Row:
    return {"status": "error", "text": cause}
