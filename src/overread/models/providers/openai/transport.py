"""Posting to an endpoint: retries, waits, the spending cap, and what each failure means."""

import json
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import tenacity
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry, parse_url

from overread.core.batching import or_error
from overread.core.errors import OverreadError
from overread.core.http import connection_pool
from overread.models.providers.openai import OpenAI
from overread.models.providers.openai.reply import Completion

_PASSING = (408, 409, 425, 429, *range(500, 600))
_MAX_BACKOFF_S, _MAX_RETRY_AFTER_S = 60, 900
_TOO_LONG = re.compile(r"context.(length|size|window)|maximum model length|too long", re.I)
_FILTERED = re.compile(r"content.(filter|policy|management)|prohibited.content|flagged", re.I)
_ENCODED = re.compile(r"base64,\S*|[\w+/=]{60,}")
_READ_CHARACTERS = 4000
# A long thought with all its log-probabilities takes about half of this.
_MAX_REPLY_BYTES = 24 * 2**20
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class RequestError(Exception):
    """One request failed. `body` is all that the server said, which can quote the request."""

    def __init__(self, cause: str, status: str = "error", body: str = "") -> None:
        super().__init__(cause)
        self.status, self.body = status, body


class _RetryableError(RequestError):
    """A request failed in a way that another try may not."""


class Transport:
    def __init__(self, endpoint: OpenAI) -> None:
        self._endpoint, base = endpoint, parse_url(endpoint.url)
        self._url = base._replace(path=f"{base.path or ''}/chat/completions").url
        endpoint.key()
        self._was_admitted = False
        self._pool = connection_pool(endpoint.url, maxsize=endpoint.concurrency)
        # A Retry-After holds back every thread, since the limit is on them all.
        self._not_before = 0.0

    def post(self, body: dict[str, Any], stop: threading.Event, *, may_quote: bool) -> Completion:
        """Post a request, with retries. Raise OverreadError if no request could succeed.

        `may_quote` says whether an error may quote the server's message.
        """
        backoff = self._endpoint.backoff_seconds
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_RetryableError),
            wait=tenacity.wait_exponential(backoff, _MAX_BACKOFF_S)
            + tenacity.wait_random(0, backoff / 2),
            stop=tenacity.stop_after_attempt(self._endpoint.retries + 1),
            sleep=stop.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        return retrying(self._post, json.dumps(body).encode(), stop, may_quote)

    def _post(self, data: bytes, stop: threading.Event, may_quote: bool) -> Completion:
        if stop.wait(max(0, self._not_before - time.monotonic())):
            raise RequestError("the job was stopped")
        key = self._endpoint.key()
        response, received = self._exchange(data, key)
        cause = f"{self._endpoint.host} answered HTTP {response.status}"
        if response.status == 200:
            self._was_admitted = True
            with suppress(*_MALFORMED):
                if (reply := Completion(json.loads(received))).is_whole:
                    return reply
            cause += " with no whole chat completion"
        cause += (said := self._said(received, key) * may_quote)
        try:
            # A token may have been renewed since the request left.
            if response.status != 200 and self._endpoint.key() == key:
                self._refuse(response, received[:_READ_CHARACTERS].decode(errors="replace"), cause)
        except OverreadError as error:
            error.public = str(error).replace(said, "")
            raise
        raise _RetryableError(cause)

    def _exchange(self, data: bytes, key: str | None) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        """Send and receive in a thread, since a socket's time-out starts anew with each byte."""
        seconds, host = self._endpoint.timeout_seconds, self._endpoint.host
        results = SimpleQueue[tuple[urllib3.BaseHTTPResponse, bytes] | Exception]()
        arguments = data, key, time.monotonic() + seconds
        threading.Thread(
            target=lambda: results.put(or_error(self._request, *arguments)), daemon=True
        ).start()
        try:
            result = results.get(timeout=seconds)
        except Empty:
            result = TimeoutError()
        if isinstance(result, TimeoutError):
            raise _RetryableError(f"{host} gave no whole reply in {seconds:g} s")
        if isinstance(result, HTTPError):
            raise _RetryableError(f"{host} gave no reply ({type(result).__name__})")
        if isinstance(result, Exception):
            raise result
        return result

    def _request(
        self, data: bytes, key: str | None, deadline: float
    ) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        headers = {"Content-Type": "application/json"}
        # Azure takes a key in its own header, and an Entra token, which is a JWT, in the usual one.
        if key and self._endpoint.is_azure and not key.startswith("eyJ"):
            headers["api-key"] = key
        elif key:
            headers["Authorization"] = f"Bearer {key}"
        # No redirect is followed: it could lead to a host that is not attested.
        with self._pool.request(
            "POST",
            self._url,
            body=data,
            headers=headers,
            timeout=self._endpoint.timeout_seconds,
            retries=False,
            redirect=False,
            preload_content=False,
        ) as response:
            received = bytearray()
            while chunk := response.read1(2**16, decode_content=True):
                received += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(received) > _MAX_REPLY_BYTES:
                    raise _RetryableError(f"{self._endpoint.host} gave an endless reply")
            return response, bytes(received)

    @staticmethod
    def _said(received: bytes, key: str | None) -> str:
        """Quote the server's error message, without any key or picture that it repeats."""
        said = received.decode(errors="replace")
        with suppress(*_MALFORMED):
            body = json.loads(said)
            # Gemini puts its error in a list.
            body = body[0] if isinstance(body, list) else body
            error = body.get("error") or body.get("detail") or body
            said = str(error.get("message", "") if isinstance(error, dict) else error)
        said = said[:_READ_CHARACTERS]
        said = _ENCODED.sub("...", said.replace(key, "...") if key else said)
        return f' ("{said}")' if (said := " ".join(said.split())[:300]) else ""

    def _refuse(self, response: urllib3.BaseHTTPResponse, body: str, cause: str) -> None:
        """Raise the error that a response stands for, or return if another try may do better."""
        status = response.status
        if "insufficient_quota" in body or status == 402:
            raise OverreadError(f"{cause}: the account's credit is spent; add some")
        # A 403 can be about one request: its log-probabilities, or its words.
        is_about_request = self._was_admitted or "logprobs" in body or _FILTERED.search(body)
        if status == 401 or (status == 403 and not is_about_request):
            raise OverreadError(
                f"{cause}; put a valid key, which may use this model, in the variable of"
                " 'key_variable', or one that is kept fresh in 'key_file'"
            )
        if status in (404, 405) or 300 <= status < 400:
            raise OverreadError(f"{cause}; check 'model', and 'url', which usually ends in /v1")
        if status == 413 or (status != 429 and _TOO_LONG.search(body)):
            raise RequestError(f"{cause}: the prompt does not fit its context", "too_long")
        if status not in _PASSING:
            if _FILTERED.search(body):
                raise RequestError(f"{cause}: its content filter refused", "refused")
            raise RequestError(cause, body=body)
        with suppress(InvalidHeader):
            asked = Retry().get_retry_after(response) or 0
            if asked > _MAX_RETRY_AFTER_S:
                raise OverreadError(
                    f"{cause}, and asks for a wait of {asked:.0f} s; run again then"
                )
            self._not_before = max(self._not_before, time.monotonic() + asked)


class Budget:
    """The spending cap. A request is sent only if it fits under it beside all those in flight."""

    def __init__(self, endpoint: OpenAI) -> None:
        self._endpoint, self._lock = endpoint, threading.Lock()
        self._committed = 0.0
        # This is the most by which the server's count of a prompt has exceeded ours.
        self._factor = 1.0
        # This is the most tokens by which a reply has passed its limit, as a thought can.
        self._excess = 0
        self._first, self._has_counted = threading.Lock(), False

    def spend(
        self, input_tokens: float, max_tokens: int, send: Callable[[], Completion]
    ) -> Completion:
        if (cap := self._endpoint.max_cost) is None:
            return send()
        # Requests go one at a time until the server has shown what one costs.
        with self._first:
            if not self._has_counted:
                return self._spend(cap, input_tokens, max_tokens, send)
        return self._spend(cap, input_tokens, max_tokens, send)

    def _spend(
        self, cap: float, input_tokens: float, max_tokens: int, send: Callable[[], Completion]
    ) -> Completion:
        cost = self._endpoint.cost
        with self._lock:
            held = cost(input_tokens * self._factor, max_tokens + self._excess) or 0
            if self._committed + held > cap:
                raise OverreadError(
                    f"max_cost of {cap:g} is reached; the answers so far are kept, so raise it or"
                    " run again"
                )
            self._committed += held
        # A request that fails keeps its hold, since one that timed out may still be billed.
        reply = send()
        read, written = reply.input_tokens, reply.output_tokens
        if read is None or written is None:
            raise OverreadError("the endpoint counts no tokens, so max_cost cannot hold; remove it")
        with self._lock:
            self._committed += (cost(read, written) or 0) - held
            self._factor = max(self._factor, read / max(1, input_tokens))
            self._excess = max(self._excess, written - max_tokens)
            self._has_counted = True
        return reply
