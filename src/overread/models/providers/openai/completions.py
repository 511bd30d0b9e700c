"""Questions as chat completions, and completions as answers."""

import base64
import io
import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PIL.Image import Image

from overread.core.answers import Answer
from overread.core.batching import prefetch, single_batch
from overread.core.decodings import DECODINGS
from overread.core.errors import OverreadError, PassingError
from overread.core.questions import Batch, GenerationParams, Question
from overread.core.requests import TraceRequest
from overread.language.trace_format import HEADER, write_trace
from overread.models.providers.openai import OpenAI
from overread.models.providers.openai.budget import Budget, usage
from overread.models.providers.openai.transport import RequestError, Transport

# The most that OpenAI and vLLM give.
_TOP = 20
# Below this the model is starting some other reply, which is then read whole.
_MIN_MASS = 0.5
# A view with more questions than this is shared among threads.
_QUESTIONS_PER_TURN = 32
_MAX_FAILURES_IN_A_ROW = 16
_PARAMETERS = re.compile(r"\b(temperature|top_k|top_p|seed|system|image_url|max_tokens)\b")

# Pictures as content parts, some of the questions on them by number, and whether the view ends.
_Turn = tuple[list[dict[str, Any]], list[tuple[int, Question]], bool]


class ChatCompletions:
    """A thread asks one view's questions in sorted order, so each finds its prefix cached."""

    scoring_path = "logprobs"

    def __init__(self, endpoint: OpenAI) -> None:
        self._endpoint, self._transport = endpoint, Transport(endpoint)
        self._budget = Budget(endpoint)
        self._has_logprobs = endpoint.scoring == "probability"
        self._limit_key = "max_tokens"
        self._failures = 0
        self._fatal: OverreadError | None = None

    def answer(self, pictures: Sequence[Image], questions: Sequence[Question]) -> list[Answer]:
        return single_batch(self.answer_all([Batch(pictures, questions)]))

    def answer_all(self, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
        stop, workers = threading.Event(), self._endpoint.concurrency
        turns = prefetch(partial(self._take, stop), self._turns(batches), workers, 4 * workers)
        answers: dict[int, Answer] = {}
        try:
            for found, is_last in turns:
                answers |= found
                if is_last:
                    yield [answers[at] for at in range(len(answers))]
                    answers = {}
        finally:
            stop.set()
        # Only now, so that what was paid for has been handed over.
        if self._fatal:
            raise self._fatal

    def _turns(self, batches: Iterable[Batch]) -> Iterator[_Turn]:
        for pictures, questions in batches:
            if self._fatal:
                return
            parts = list(map(_part, pictures))
            ordered = sorted(enumerate(questions), key=lambda each: each[1].prompt)
            for at in range(0, len(ordered) or 1, _QUESTIONS_PER_TURN):
                end = at + _QUESTIONS_PER_TURN
                yield parts, ordered[at:end], end >= len(ordered)

    def _take(self, stop: threading.Event, turn: _Turn) -> tuple[dict[int, Answer], bool]:
        parts, questions, is_last = turn
        return {at: self._try(parts, question, stop) for at, question in questions}, is_last

    def _try(
        self, parts: list[dict[str, Any]], question: Question, stop: threading.Event
    ) -> Answer:
        try:
            answer = self._ask(parts, question, stop)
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
            self._fatal = PassingError(
                f"{self._failures} requests in a row failed, the last because {answer.text}; see"
                " the server's log"
            )
            stop.set()
        return answer

    def _ask(
        self, parts: list[dict[str, Any]], question: Question, stop: threading.Event
    ) -> Answer:
        send = partial(self._send, parts, question.prompt, stop)
        if question.form:
            return _in_sections(send, question.form)
        first: dict[str, Any] = {}
        if not question.writing and self._has_logprobs:
            try:
                first = send(GenerationParams(1), logprobs=True, top_logprobs=_TOP)
            except RequestError as error:
                if "logprobs" not in error.body.lower():
                    raise
                self._has_logprobs = False
            if first and (answer := _refusal(first) or self._weigh(first)):
                return _counted(answer, first)
        reply = send(
            (question.writing or GenerationParams(self._endpoint.max_tokens))._replace(prefill="")
        )
        return _counted(_refusal(reply) or _written(reply), first, reply)

    def _send(
        self,
        parts: list[dict[str, Any]],
        prompt: str,
        stop: threading.Event,
        writing: GenerationParams,
        /,
        **more: object,
    ) -> dict[str, Any]:
        endpoint, decoding, limit_key = self._endpoint, DECODINGS[writing.decoding], self._limit_key
        # The pictures first, since a prefix cache ends where two requests differ.
        content = [*parts, {"type": "text", "text": prompt}] if parts else prompt
        system = [{"role": "system", "content": endpoint.system}] if endpoint.system else []
        messages = [*system, {"role": "user", "content": content}]
        if writing.prefill:
            messages.append({"role": "assistant", "content": writing.prefill})
            # vLLM's and SGLang's names. llama.cpp goes on from such a message unasked.
            more |= {"continue_final_message": True, "add_generation_prompt": False}
        body = {
            "model": endpoint.model,
            "messages": messages,
            limit_key: writing.max_tokens,
            "temperature": decoding.temperature,
            "top_k": decoding.top_k,
            "top_p": decoding.top_p,
            "seed": writing.seed % 2**31 if decoding.temperature else None,
            **more,
        }
        body = {
            key: value
            for key, value in (body | endpoint.options).items()
            if value is not None and key not in endpoint.omit
        }
        likely = endpoint.likely_tokens(prompt, len(parts))
        try:
            return self._budget.spend(
                likely, writing.max_tokens, lambda: self._transport.post(body, stop)
            )
        except RequestError as error:
            # OpenAI's newer models take only the newer name, and older servers only the older.
            if limit_key != "max_tokens" or "max_completion_tokens" not in error.body:
                raise
        self._limit_key = "max_completion_tokens"
        return self._send(parts, prompt, stop, writing, **more)

    def _weigh(self, reply: dict[str, Any]) -> Answer | None:
        choice = reply["choices"][0]
        tokens = (choice.get("logprobs") or {}).get("content")
        if not tokens or not tokens[0].get("top_logprobs"):
            # An empty reply has no token to give them for, which says nothing about the server.
            self._has_logprobs &= not choice["message"].get("content")
            return None
        yes, no = (
            sum(
                math.exp(each["logprob"])
                for each in tokens[0]["top_logprobs"]
                if each["token"].strip().casefold() == word.casefold()
                and each["logprob"] is not None
            )
            for word in self._endpoint.answer_words
        )
        return Answer(yes / (yes + no), min(1, yes + no)) if yes + no >= _MIN_MASS else None


def _in_sections(send: Callable[..., dict[str, Any]], form: TraceRequest) -> Answer:
    """A request for each, which starts with the last, so that a server's cache has it all."""
    sections, replies, is_cut_off = dict(form.given), [], False
    for name in form.wanted:
        prefill = write_trace({**sections, name: ""})
        replies.append(
            reply := send(GenerationParams(form.max_tokens, prefill=prefill), stop=["\n["])
        )
        if refusal := _refusal(reply):
            return _counted(refusal, *replies)
        written = _written(reply)
        # Some servers give the prefill back.
        sections[name] = HEADER.split((written.text or "").removeprefix(prefill))[0].strip()
        is_cut_off |= bool(written.is_cut_off)
    return _counted(Answer(text=write_trace(sections), is_cut_off=is_cut_off), *replies)


def _written(reply: dict[str, Any]) -> Answer:
    choice = reply["choices"][0]
    content = choice["message"].get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    return Answer(text=content.strip(), is_cut_off=choice.get("finish_reason") == "length")


def _refusal(reply: dict[str, Any]) -> Answer | None:
    choice = reply["choices"][0]
    words = choice["message"].get("refusal")
    if words or choice.get("finish_reason") == "content_filter":
        return Answer(text=words or "its content filter refused", status="refused")
    return None


def _counted(answer: Answer, *replies: dict[str, Any]) -> Answer:
    read, written = (
        None if None in counts else sum(counts)
        for counts in zip(*(usage(reply) for reply in replies if reply), strict=True)
    )
    return replace(answer, input_tokens=read, output_tokens=written)


def _part(picture: Image) -> dict[str, Any]:
    picture.save(png := io.BytesIO(), "PNG", compress_level=3)
    url = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
