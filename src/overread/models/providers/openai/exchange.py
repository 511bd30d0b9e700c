"""One question to an endpoint, with what earlier replies have shown of the server and its model."""

import json
import re
import threading
from dataclasses import dataclass, field, replace
from typing import Any

from overread.core.answers import Answer
from overread.core.decodings import DECODINGS
from overread.core.questions import GenerationParams, Question
from overread.core.requests import TraceRequest, turns_of
from overread.language.thoughts import OPENING
from overread.language.trace_format import HEADER, write_trace
from overread.models.providers.openai import OpenAI
from overread.models.providers.openai.budget import Budget
from overread.models.providers.openai.reply import Completion
from overread.models.providers.openai.transport import RequestError, Transport

# The most that OpenAI and vLLM give.
_TOP = 20
_REFUSES_TEMPERATURE = re.compile(
    r"(unsupported|unknown|unrecognized)[^.]*\btemperature"
    r"|\btemperature\W[^.]*(not (support|allow)|deprecated|only be)",
    re.I,
)
_NAMES_SCHEMA = re.compile(r"response.format|schema|grammar|structured output", re.I)
# OpenAI's reasoning models can give this error in place of a reply that is all thought.
_ALL_THOUGHT = "model output limit was reached"


class Server:
    """What the threads of a job share. Each flag only ever changes one way."""

    def __init__(self, endpoint: OpenAI) -> None:
        self.endpoint, self.transport, self.budget = endpoint, Transport(endpoint), Budget(endpoint)
        self.has_logprobs = endpoint.scoring == "probability"
        self.limit_key = "max_tokens"
        self.takes_temperature = self.takes_schema = True
        # A thought that the chat template opens has no mark until it ends. So a model is known to
        # answer at once only when one of its replies has ended without a thought.
        self.has_thought = self.has_answered_at_once = False


@dataclass
class Exchange:
    server: Server
    parts: list[dict[str, Any]]
    question: Question
    stop: threading.Event
    _paid: list[Completion] = field(default_factory=list)

    def answer(self) -> Answer:
        form = self.question.form
        answer = self._in_sections(form) if form else self._whole()
        read, written = (
            None if None in counts else sum(counts)
            for counts in zip(
                (0, 0),
                *((each.input_tokens, each.output_tokens) for each in self._paid),
                strict=True,
            )
        )
        is_sampled = answer.p_true is None and not self.server.takes_temperature
        return replace(
            answer, input_tokens=read, output_tokens=written, is_sampled=is_sampled or None
        )

    def _whole(self) -> Answer:
        server, own = self.server, self.question.writing
        writing = (own or GenerationParams(server.endpoint.max_tokens))._replace(prefill="")
        if own or not server.has_logprobs or server.has_thought:
            return self._read(self._write(writing))
        is_whole = not server.has_answered_at_once
        more = {"logprobs": True, "top_logprobs": _TOP}
        try:
            reply = (
                self._write(writing, **more)
                if is_whole
                else self._send(GenerationParams(1), **more)
            )
        except RequestError as error:
            if "logprobs" not in error.body.lower():
                raise
            server.has_logprobs = False
            return self._read(self._write(writing))
        # The first token of a thought says nothing of the verdict.
        if not (reply.thinks or reply.refusal or self._may_be_thought(reply)):
            if answer := reply.weighed(server.endpoint.answer_words):
                return answer
            # An empty reply has no token to give them for, which says nothing about the server.
            server.has_logprobs &= reply.has_logprobs or not reply.text
        return self._read(reply if is_whole or reply.refusal else self._write(writing))

    def _write(self, writing: GenerationParams, **more: object) -> Completion:
        """A reply that is cut off, and may be a thought, is asked for again with room to think."""
        server, room = self.server, self.server.endpoint.thinking_tokens
        longer = writing._replace(max_tokens=writing.max_tokens + room)
        if server.has_thought:
            return self._noted(self._send(longer, **more))
        reply = self._noted(self._send(writing, **more))
        if room and reply.is_cut_off and (server.has_thought or not server.has_answered_at_once):
            second = self._noted(self._send(longer, **more))
            return second if server.has_thought else reply
        return reply

    def _noted(self, reply: Completion) -> Completion:
        if reply.thinks:
            self.server.has_thought = True
        elif not (reply.is_cut_off or reply.refusal):
            self.server.has_answered_at_once = True
        return reply

    def _may_be_thought(self, reply: Completion) -> bool:
        """Whether it may have begun as a thought, and is cut off with no sign of its end."""
        server = self.server
        is_unknown = server.endpoint.thinking_tokens and not server.has_answered_at_once
        # Free text that never ends is a failure of its own, and is graded as one.
        is_likely = server.has_thought or (is_unknown and not self.question.writing)
        return bool(reply.is_cut_off and not reply.thinks and is_likely)

    def _read(self, reply: Completion) -> Answer:
        if reply.refusal:
            return Answer(text=reply.refusal, status="refused")
        opening = OPENING * self._may_be_thought(reply)
        return Answer(text=opening + reply.text, is_cut_off=reply.is_cut_off)

    def _in_sections(self, form: TraceRequest) -> Answer:
        """A request for each, which starts with the last, so that a server's cache has it all."""
        sections, is_cut_off = dict(form.given), False
        for name in form.wanted:
            prefill = write_trace({**sections, name: ""})
            reply = self._send(GenerationParams(form.max_tokens, prefill=prefill), stop=["\n["])
            if reply.refusal:
                return self._read(reply)
            # Some servers give the prefill back.
            sections[name] = HEADER.split(reply.text.removeprefix(prefill))[0].strip()
            is_cut_off |= reply.is_cut_off
        return Answer(text=write_trace(sections), is_cut_off=is_cut_off)

    def _send(self, writing: GenerationParams, /, **more: object) -> Completion:
        is_held = self.question.schema and self.server.takes_schema
        server, body = self.server, self._body(writing, more)
        likely = server.endpoint.likely_tokens(self.question.prompt, len(self.parts))

        def post() -> Completion:
            try:
                return server.transport.post(
                    body, self.stop, may_quote=not self.question.quotes_reports
                )
            except RequestError as error:
                if _ALL_THOUGHT not in error.body:
                    raise
            counts = {"prompt_tokens": round(likely), "completion_tokens": writing.max_tokens}
            return Completion({"choices": [{"finish_reason": "length"}], "usage": counts})

        try:
            self._paid.append(server.budget.spend(likely, writing.max_tokens, post))
            return self._paid[-1]
        except RequestError as error:
            # OpenAI's newer models take only the newer name, and older servers only the older.
            if "max_tokens" in body and "max_completion_tokens" in error.body:
                server.limit_key = "max_completion_tokens"
            elif "temperature" in body and _REFUSES_TEMPERATURE.search(error.body):
                server.takes_temperature = False
            elif is_held and _NAMES_SCHEMA.search(error.body):
                server.takes_schema = False
            else:
                raise
        return self._send(writing, **more)

    def _body(self, writing: GenerationParams, more: dict[str, object]) -> dict[str, Any]:
        server, ((_, prompt), *later) = self.server, turns_of(self.question.prompt)
        endpoint, decoding = server.endpoint, DECODINGS[writing.decoding]
        # The pictures first, since a prefix cache ends where two requests differ.
        content = [*self.parts, {"type": "text", "text": prompt}] if self.parts else prompt
        system = [{"role": "system", "content": endpoint.system}] if endpoint.system else []
        messages = [*system, {"role": "user", "content": content}]
        messages += ({"role": role, "content": text} for role, text in later)
        if writing.prefill:
            messages.append({"role": "assistant", "content": writing.prefill})
            # vLLM's and SGLang's names. llama.cpp goes on from such a message unasked.
            more = more | {"continue_final_message": True, "add_generation_prompt": False}
        if (schema := self.question.schema) and server.takes_schema:
            held = {"name": "reply", "strict": True, "schema": json.loads(schema)}
            more = more | {"response_format": {"type": "json_schema", "json_schema": held}}
        body = {
            "model": endpoint.model,
            "messages": messages,
            server.limit_key: writing.max_tokens,
            "temperature": decoding.temperature,
            "top_k": decoding.top_k,
            "top_p": decoding.top_p,
            "seed": writing.seed % 2**31 if decoding.temperature else None,
            **more,
            **endpoint.options,
        }
        left_out = {*endpoint.omit, *["temperature"] * (not server.takes_temperature)}
        return {key: each for key, each in body.items() if each is not None and key not in left_out}
