"""The `openai` kind: any server with OpenAI's chat completions."""

import os
import re
from collections.abc import Collection, Sequence
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, StrictBool, field_validator, model_validator
from urllib3.util import parse_url

from overread.config.section import ConfigPath, Count, NonNegative
from overread.core.batching import Model
from overread.core.decodings import DECODINGS
from overread.core.errors import UsageError
from overread.core.http import host_of, is_loopback
from overread.core.questions import Batch, Estimate, Identity
from overread.models.chat import ChatBackend

if TYPE_CHECKING:
    from overread.store import Store

Amount = Annotated[float, Field(ge=0)]
# These are for estimates, since a server gives its own counts only with an answer.
_CHARACTERS_PER_TOKEN, _SECONDS_PER_REQUEST = 4, 1.0
_AZURE = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
# A gateway in front of Azure has addresses of this form, under any host name.
_AZURE_FORM = re.compile(r"/openai/deployments/|[?&]api-version=")
_OURS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


class OpenAI(ChatBackend):
    is_remote: ClassVar[bool] = True

    url: str
    """The server's base address, or an Azure resource's or deployment's."""
    model: str
    """The server's name for the model."""
    revision: str = ""
    """Any label. Change it when the weights change, and everything is asked again."""
    key_variable: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")] | None = None
    """The variable that holds the key. Default: `OPENAI_API_KEY` or `AZURE_OPENAI_API_KEY`."""
    key_file: ConfigPath | None = None
    """A file that holds the key instead. Each request reads it, so a token can be renewed."""
    attested_host: str | None = None
    """The host in `url`, if your data use agreement lets it see restricted studies."""
    concurrency: Count = 8
    """Requests in flight."""
    timeout_seconds: Annotated[float, Field(gt=0)] = 120
    """The most that one try of a request may take, to the last byte of its reply."""
    retries: NonNegative = 5
    """Retries after 429, 5xx, a time-out or a broken reply."""
    backoff_seconds: Amount = 1
    """The first wait, which doubles. `Retry-After` holds back every thread."""
    input_price: Amount | None = None
    """The price of a million prompt tokens."""
    output_price: Amount | None = None
    """The price of a million reply tokens."""
    max_cost: Amount | None = None
    """The most that one try of a task may spend. The model then fails, keeping its answers."""
    recheck: NonNegative = 8
    """How many cached answers each run asks for again."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Fields to add to each request."""
    omit: tuple[str, ...] = ()
    """Fields to leave out. Without `temperature`, written replies are marked as sampled."""
    prefill: StrictBool = False
    """Whether the server continues an assistant's message, as vLLM and llama.cpp do."""

    @field_validator("url")
    @classmethod
    def _is_a_base(cls, url: str) -> str:
        parts = parse_url(url.strip())
        if parts.scheme not in ("http", "https") or not parts.host or parts.auth or parts.fragment:
            raise ValueError("should be like http://127.0.0.1:8000/v1")
        path = (parts.path or "").rstrip("/").removesuffix("/chat/completions")
        if not path and parts.host.endswith(_AZURE):
            path = "/openai/v1"
        return parts._replace(path=path).url

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.max_cost is not None and None in (self.input_price, self.output_price):
            raise ValueError("'max_cost' needs 'input_price' and 'output_price'; add them")
        for name in (
            name for name in self.decodings if name in DECODINGS and DECODINGS[name].beams > 1
        ):
            raise ValueError(f"an endpoint has no beam search; remove '{name}' from 'decodings'")
        for key in _OURS.intersection([*self.options, *self.omit]):
            raise ValueError(f"'{key}' cannot be in 'options' or 'omit'; remove it")
        return self

    @property
    def host(self) -> str:
        return host_of(self.url)

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def is_azure(self) -> bool:
        return self.host.endswith(_AZURE) or bool(_AZURE_FORM.search(self.url))

    @property
    def always_samples(self) -> bool:
        return "temperature" in self.omit or bool(self.options.get("temperature"))

    @property
    def prefills(self) -> bool:
        return self.prefill

    @property
    def rechecks(self) -> int:
        return self.recheck

    def check_privacy(self, restricted: Collection[str]) -> None:
        if restricted and not self.is_loopback and (self.attested_host or "").lower() != self.host:
            raise UsageError(
                f"the source '{min(restricted)}' is restricted, so nothing is sent to {self.host};"
                f' if your data use agreement covers that server, set attested_host = "{self.host}"'
            )

    def key(self) -> str | None:
        """Read the API key.

        A provider's usual variable is sent to another host only if it is named.
        """
        is_due = {
            "AZURE_OPENAI_API_KEY": self.is_azure
            and (self.is_loopback or self.host.endswith(_AZURE)),
            "OPENAI_API_KEY": self.is_loopback or self.host == "api.openai.com",
        }
        usual = (name for name in is_due if is_due[name] and name in os.environ)
        name = self.key_variable or next(usual, "")
        key = os.environ.get(name, "").strip()
        if self.key_file:
            if not self.key_file.is_file():
                raise UsageError(f"{self.key_file}: there is no such file; correct 'key_file'")
            name, key = str(self.key_file), self.key_file.read_text("utf-8-sig", "replace").strip()
        elif not key and self.key_variable:
            raise UsageError(f"{name} is not set; put the endpoint's key in that variable")
        if not key.isascii() or not key.isprintable():
            raise UsageError(f"{name} holds a character that no key has; set it again")
        return key or None

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        return {
            **self.model_dump(include={"kind", "url", "model", "revision"}),
            **self.changed("system", "answer_words", "scoring", "max_tokens", "options", "omit"),
            **self.changed("thinking_tokens"),
        }

    def describe(self, identity: Identity, folder: Path) -> dict[str, Any]:
        return {"family": self.model}

    def load(self, identity: Identity, folder: Path) -> Model:
        from overread.models.providers.openai.completions import ChatCompletions

        return ChatCompletions(self)

    def estimate(self, identity: Identity, folder: Path, batches: Sequence[Batch]) -> Estimate:
        read = written = count = 0.0
        verdict = self.max_tokens if self.scoring == "text" else 1
        for pictures, questions in batches:
            for question in questions:
                read += self.likely_tokens(question.prompt, [picture.size for picture in pictures])
                written += question.generation.max_tokens if question.generation else verdict
                count += 1
        seconds = count * _SECONDS_PER_REQUEST / self.concurrency
        return Estimate(read, written, seconds, self.cost(read, written))

    def likely_tokens(self, prompt: str, sizes: Sequence[tuple[int, int]]) -> float:
        characters = len(prompt) + len(self.system or "")
        pictures = sum(picture_tokens(self.model, *size) for size in sizes)
        return characters / _CHARACTERS_PER_TOKEN + pictures


def picture_tokens(model: str, width: int, height: int) -> float:
    """Estimate the tokens billed for a picture, by the provider that the model's name suggests."""
    name = model.lower()
    if "gemini" in name:
        if not re.search(r"gemini-[12]", name):
            return 1120
        tile = min(width, height) / 1.5
        return 258 * (1 if max(width, height) <= 384 else ceil(width / tile) * ceil(height / tile))
    if "gpt-4o-mini" in name:
        return 2833 + 5667 * _tiles(width, height)
    if not re.search(r"\b(gpt-\d|o\d\b)", name):
        # This is Claude's rule. Qwen-VL's patches of 28 pixels come to nearly the same.
        return max(256, width * height / 750)
    if small := re.search("mini|nano", name):
        patches = min(1536, ceil(width / 32) * ceil(height / 32))
        return patches * {"mini": 1.62, "nano": 2.46}[small[0]]
    return 85 + 170 * _tiles(width, height)


def _tiles(width: int, height: int) -> int:
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    return ceil(width * scale / 512) * ceil(height * scale / 512)
