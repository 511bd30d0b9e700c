"""Asking an endpoint many questions at once."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from PIL.Image import Image

from overread.core.answers import Answer
from overread.core.batching import prefetch, single_batch
from overread.core.errors import OverreadError, PassingError
from overread.core.questions import Batch, Question
from overread.models.providers.openai import OpenAI
from overread.models.providers.openai.exchange import EncodedPicture, Exchange, Server
from overread.models.providers.openai.transport import RequestError

# A view with more questions than this is shared among threads.
_QUESTIONS_PER_TURN = 32
_MAX_FAILURES_IN_A_ROW = 16
_PARAMETERS = re.compile(r"\b(temperature|top_k|top_p|seed|system|image_url|max_tokens)\b")

# One thread's task: a view's pictures, some numbered questions, and whether they are its last.
_Turn = tuple[list[EncodedPicture], list[tuple[int, Question]], bool]


class ChatCompletions:
    """A thread asks one view's questions in sorted order, so each finds its prefix cached."""

    scoring_path = "logprobs"

    def __init__(self, endpoint: OpenAI) -> None:
        self._endpoint, self._server = endpoint, Server(endpoint)
        self._failures = 0
        self._fatal: OverreadError | None = None

    def answer(self, pictures: Sequence[Image], questions: Sequence[Question]) -> list[Answer]:
        return single_batch(self.answer_all([Batch(pictures, questions)]))

    def answer_all(self, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
        stop, workers = threading.Event(), self._endpoint.concurrency
        turns = prefetch(partial(self._take, stop), self._turns(batches), workers, 4 * workers)
        answers: dict[int, Answer] = {}
        try:
            for turn_answers, is_last in turns:
                answers |= turn_answers
                if is_last:
                    yield [answers[at] for at in range(len(answers))]
                    answers = {}
        finally:
            stop.set()
        # This is raised last, so that the answers that were paid for have been handed over.
        if self._fatal:
            raise self._fatal

    def _turns(self, batches: Iterable[Batch]) -> Iterator[_Turn]:
        for pictures, questions in batches:
            if self._fatal:
                return
            parts = list(map(EncodedPicture.of, pictures))
            ordered = sorted(enumerate(questions), key=lambda numbered: numbered[1].prompt)
            for at in range(0, len(ordered) or 1, _QUESTIONS_PER_TURN):
                end = at + _QUESTIONS_PER_TURN
                yield parts, ordered[at:end], end >= len(ordered)

    def _take(self, stop: threading.Event, turn: _Turn) -> tuple[dict[int, Answer], bool]:
        parts, questions, is_last = turn
        return {at: self._try(parts, question, stop) for at, question in questions}, is_last

    def _try(
        self, parts: list[EncodedPicture], question: Question, stop: threading.Event
    ) -> Answer:
        try:
            answer = Exchange(self._server, parts, question, stop).answer()
        except OverreadError as error:
            self._fatal = self._fatal or error
            stop.set()
            return Answer(text=str(error), status="error")
        except RequestError as error:
            named = _PARAMETERS.search(error.body)
            cause = f"{error}, naming '{named[1]}'; see 'omit'" if named else str(error)
            answer = Answer(text=cause, status=error.status)
        except (LookupError, TypeError, AttributeError, ValueError):
            answer = Answer(text="the reply is not shaped like a chat completion", status="error")
        self._failures = self._failures + 1 if answer.status == "error" else 0
        if self._failures >= _MAX_FAILURES_IN_A_ROW and not self._fatal:
            failed, cure = f"{self._failures} requests in a row failed", "see the server's log"
            self._fatal = PassingError(
                f"{failed}, the last because {answer.text}; {cure}", public=f"{failed}; {cure}"
            )
            stop.set()
        return answer
