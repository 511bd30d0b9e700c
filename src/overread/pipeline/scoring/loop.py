"""Putting requests to a model: from its cache where possible, and round by round."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

from overread.core.answers import Answer
from overread.core.batching import Model, VolumeModel, answer_all, or_error
from overread.core.decodings import GREEDY
from overread.core.errors import OverreadError, frames_of, one_line
from overread.core.hashing import draw
from overread.core.questions import Batch
from overread.core.requests import Request
from overread.imaging.view import depth_of
from overread.models.backend import Backend
from overread.models.cohort import Cohort
from overread.pipeline.scoring.calls import Call, CallMaker
from overread.pipeline.scoring.drift import check_drift
from overread.pipeline.scoring.replies import (
    as_stored,
    failed,
    read_answer,
    second_question,
    with_second_reply,
)
from overread.store import Store
from overread.store.answers import AnswerCache, AskedFor
from overread.store.pictures import RenderedView, load_views

# Gives a request that `follows` others their answers, as a benchmark's `follow_up` does.
FollowUp = Callable[[Request, Sequence[Answer], tuple[str, str]], Request | Answer]
Origin = Literal["scored", "reused", "left_out"]

log = logging.getLogger(__name__)


class Result(NamedTuple):
    call: Call
    answer: Answer
    origin: Origin


@dataclass
class AskLoop:
    store: Store
    backend: Backend
    # Called only when there is something new to ask. Without it, this is a dry run.
    model: Callable[[], Model] | None
    cache: AnswerCache | None = None
    # The model's name, for the log. Without one, its error is raised and does not become a row.
    name: str | None = None
    # Whether prompts that quote reports are restricted.
    is_restricted: bool = False
    # With a seed, some cached answers are asked for again, to notice a model that has changed.
    recheck_seed: str | None = None
    # On a slow path, a question's logits are kept until its batch is done.
    batch_size: int = 512
    tokens: Counter[str] = field(default_factory=Counter)
    cohort: Cohort | None = None
    # By study. The cache notes whom each answer was asked for, so that `forget` can find it.
    patients: dict[str, str] = field(default_factory=dict)

    def ask(
        self,
        requests: Iterable[tuple[Request, str, FollowUp | None]],
        make_call: CallMaker,
        excluded: Container[str] = (),
    ) -> Iterator[Result]:
        """Each request comes with its decoding. `excluded` holds the studies to leave out."""
        waiting, answers = list(requests), dict[tuple[str, str], Answer]()
        while waiting:
            calls, later = [], []
            for each in waiting:
                request, decoding, follow_up = each
                if not request.follows:
                    calls.append(make_call(request, decoding))
                elif not all((item_id, decoding) in answers for item_id in request.follows):
                    later.append(each)
                else:
                    assert follow_up, "a request follows others, and its benchmark has no follow_up"
                    earlier = [answers[item_id, decoding] for item_id in request.follows]
                    if any(answer.status == "error" for answer in earlier):
                        done: Request | Answer = failed("an earlier step that it quotes failed")
                    else:
                        done = follow_up(request, earlier, self.backend.verdict_words)
                    if isinstance(done, Request):
                        calls.append(make_call(done, decoding))
                        continue
                    answers[request.item_id, decoding] = done
                    yield Result(
                        make_call(request, decoding)._replace(request_id=request.item_id),
                        done,
                        "left_out",
                    )
            if len(later) == len(waiting):
                raise OverreadError(
                    f"the request {later[0][0].item_id} follows one that its study does not have"
                )
            for result in self._round(calls, excluded):
                answers[result.call.request.item_id, result.call.question.decoding] = result.answer
                yield result
            waiting = later

    def _round(self, calls: list[Call], excluded: Container[str]) -> Iterator[Result]:
        known = self.cache.find(call.request_id for call in calls) if self.cache else {}
        if self.recheck_seed and self.model and self.backend.rechecks and known:
            self._recheck([call for call in calls if call.request_id in known], known)
        pending: dict[str, list[Call]] = defaultdict(list)
        for call in calls:
            # A swapped picture is another patient's.
            if call.request.study_id in excluded or (
                call.view and call.view["study_id"] in excluded
            ):
                yield Result(call, Answer(status="excluded"), "left_out")
            elif call.obstacle:
                yield Result(call, Answer(status="unsupported", text=call.obstacle), "left_out")
            elif call.request_id in known or self.model:
                pending[call.request_id].append(call)
            else:
                yield Result(call, Answer(status="unasked"), "scored")
        new = [same[0] for key, same in pending.items() if key not in known]
        again: dict[str, tuple[Call, Answer]] = {}

        def results(key: str, answer: Answer, origin: Origin) -> Iterator[Result]:
            for call in pending[key]:
                read = self._read(call, answer)
                if (question := second_question(self.backend, call, read)) and self._can_ask:
                    again[key] = call._replace(question=question), answer
                else:
                    yield Result(call, read, "left_out" if answer.status == "missing" else origin)

        for key in (key for key in pending if key in known):
            yield from results(key, known[key], "reused")
        for key, answer in self._cached(self._answers(new), pending):
            yield from results(key, answer, "scored")
        both = (
            {key: with_second_reply(again[key][1], second) for key, second in answers.items()}
            for answers in self._answers([call for call, _ in again.values()])
        )
        for key, answer in self._cached(both, pending):
            for call in pending[key]:
                if second_question(self.backend, call, self._read(call, again[key][1])):
                    yield Result(call, self._read(call, answer), "scored")

    @cached_property
    def _can_ask(self) -> bool:
        """A model whose answers are all cached does not fail because it can no longer be loaded."""
        try:
            return bool(self.model and self.model())
        except Exception as error:
            log.warning(
                "%s is not asked again for its unread replies: %s", self.name, one_line(error)
            )
            return False

    def _cached(
        self, batches: Iterable[dict[str, Answer]], calls: Mapping[str, list[Call]]
    ) -> Iterator[tuple[str, Answer]]:
        for answers in batches:
            if self.cache:
                asked = ((key, calls[key][0].request) for key in answers)
                owners = {
                    key: AskedFor(self.patients.get(request.study_id), request.item_id)
                    for key, request in asked
                }
                self.cache.add(answers, owners)
            yield from answers.items()

    def _read(self, call: Call, answer: Answer) -> Answer:
        return read_answer(self.backend, call.request, answer)

    def _recheck(self, cached: list[Call], known: Mapping[str, Answer]) -> None:
        """It happens once in a job, and picks other requests in each run."""
        # Free text varies too much from try to try, and is used only where there is nothing else.
        fit = [call for call in cached if not call.question.writing] or [
            call for call in cached if call.question.decoding == GREEDY
        ]
        calls = {call.request_id: call for call in fit}
        chosen = sorted(calls, key=partial(draw, self.recheck_seed))[: self.backend.rechecks]
        self.recheck_seed = None
        check_drift(
            [
                (bool(call.question.writing), self._read(call, then), self._read(call, now))
                for answers in self._answers([calls[key] for key in chosen])
                for key, now in answers.items()
                for call, then in [(calls[key], replace(known[key], second_reply=None))]
            ]
        )

    def _answers(self, calls: list[Call]) -> Iterator[dict[str, Answer]]:
        """The answers to distinct calls, by request id, a batch at a time."""
        if not calls or not self.model:
            return
        model, asked = self.model(), deque[list[Call]]()
        if isinstance(model, VolumeModel) and self.backend.looks:
            for shown, some in self._by_view(list(filter(_shows_volume, calls))):
                assert shown, "a volume is asked with its arrays"
                questions = [call.question for call in some]
                yield self._stored(
                    model, some, or_error(model.answer_volume, shown.arrays, questions)
                )
            calls = [call for call in calls if not _shows_volume(call)]
        for answers in answer_all(model, self.batches(calls, asked.append)):
            yield self._stored(model, asked.popleft(), answers)
        if asked:
            raise OverreadError(f"its back end gave no answers to {len(asked)} batches; mend that")

    def batches(
        self, calls: list[Call], on_batch: Callable[[list[Call]], object] = len
    ) -> Iterator[Batch]:
        for shown, some in self._by_view(calls):
            on_batch(some)
            yield Batch(shown.pictures if shown else [], [call.question for call in some])

    def _by_view(self, calls: list[Call]) -> Iterator[tuple[RenderedView | None, list[Call]]]:
        groups: dict[str | None, list[Call]] = defaultdict(list)
        for call in calls:
            groups[call.pixels].append(call)

        def cut(pixels: str | None) -> Iterator[list[Call]]:
            own = groups[pixels]
            return (own[at : at + self.batch_size] for at in range(0, len(own), self.batch_size))

        views = []
        for pixels, (first, *_) in groups.items():
            if first.view and self.backend.looks:
                views.append(first.view)
            else:
                yield from ((None, some) for some in cut(pixels))
        for view, shown in load_views(self.store, views):
            yield from ((shown, some) for some in cut(view["pixel_hash"]))

    def _stored(
        self, model: Model, calls: list[Call], answers: list[Answer] | Exception
    ) -> dict[str, Answer]:
        if not isinstance(answers, Exception) and len(answers) != len(calls):
            answers = ValueError(f"{len(answers)} answers were given to {len(calls)} questions")
        if isinstance(answers, Exception):
            if self.name is None:
                raise OverreadError(f"the model failed: {one_line(answers)}") from answers
            # An error can quote its prompt. The table `responses` is not a log, and may hold that.
            kind = type(answers).__name__
            is_secret = self.is_restricted and any(call.request.quotes_reports for call in calls)
            cause = kind if is_secret else one_line(answers)
            frames = frames_of(answers)
            logged = kind if self.is_restricted else cause
            log.error(
                "%s failed on view %s: %s\n%s", self.name, calls[0].request.view_id, logged, frames
            )
            return {call.request_id: failed(cause) for call in calls}
        stored = [as_stored(answer, model.scoring_path) for answer in answers]
        for name in ("input_tokens", "output_tokens"):
            self.tokens[name] += sum(getattr(answer, name) or 0 for answer in stored)
        return {call.request_id: answer for call, answer in zip(calls, stored, strict=True)}


def _shows_volume(call: Call) -> bool:
    return call.view is not None and depth_of(call.view) == "volume"
