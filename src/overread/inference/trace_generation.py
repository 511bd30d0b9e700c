"""Writing a trace a section at a time, with each header put in for the model."""

from collections import deque
from collections.abc import Collection, Iterator

import torch

from overread.core.requests import TraceRequest
from overread.inference.prefix_tree import shared_length
from overread.inference.tokenisation import ChatTokeniser
from overread.inference.tree_batch import NextToken
from overread.language.trace_format import (
    ANSWER,
    HEADER,
    HEADERS,
    MIN_WORDS,
    is_enough,
    words_lacking,
    write_trace,
)

# It looks this far down the likeliest tokens for one that keeps a short section going.
_CANDIDATES = (16, 2048)
_ANSWER_TOKENS = 24


class TraceGenerator:
    """A greedy search that stays on one branch of the cache from the first section to the last."""

    def __init__(
        self,
        trace: TraceRequest,
        ends: Collection[int],
        prompter: ChatTokeniser,
        *,
        is_choice_forced: bool,
    ) -> None:
        self.tokens: list[int] = []
        self.is_cut_off = False
        self._trace, self._ends, self._prompter = trace, ends, prompter
        self._choices = trace.choices if is_choice_forced else ()
        self._written: dict[str, str] = {}
        self._section_tokens: list[int] = []
        self._header: deque[int] = deque()

    @property
    def text(self) -> str:
        return write_trace({**self._trace.given, **self._written})

    def advance(self, logits: torch.Tensor) -> list[NextToken]:
        if not self._header:
            self._write(logits[0])
            if ANSWER in self._written:
                return []
        self.tokens.append(self._header.popleft() if self._header else self._section_tokens[-1])
        return [(0, self.tokens[-1])]

    def _write(self, logits: torch.Tensor) -> None:
        name = self._trace.wanted[len(self._written)]
        if name == ANSWER and self._choices:
            spellings = (self._prompter.spellings(choice) for choice in self._choices)
            weights = torch.stack([logits[tokens].logsumexp(-1) for tokens in spellings])
            self._written[name] = self._choices[int(weights.argmax())]
            return
        room = (_ANSWER_TOKENS if name == ANSWER else self._trace.max_tokens) - len(
            self._section_tokens
        )
        if not room:
            self.is_cut_off = True
            self._close(name, self._decode(self._section_tokens))
            return
        # A section that loops without words would drop out of the rates, though it is a miss.
        lacking = (
            words_lacking(name, self._decode(self._section_tokens)) if room <= MIN_WORDS else 0
        )
        for token in _likeliest(logits):
            if (text := self._ended_by(token)) is None:
                longer = [*self._section_tokens, token]
                if lacking < room or words_lacking(name, self._decode(longer)) < lacking:
                    self._section_tokens = longer
                    return
            elif is_enough(name, text):
                break
        self._close(name, text or "")

    def _ended_by(self, token: int) -> str | None:
        """Return the section's text if this token would end the reply or start a header."""
        if token in self._ends:
            return self._decode(self._section_tokens)
        text = self._decode([*self._section_tokens, token])
        before, _, line = text.rpartition("\n")
        if line.lstrip(" \t#*").startswith("["):
            return before
        return text[: header.start()] if (header := HEADER.search(text)) else None

    def _close(self, name: str, text: str) -> None:
        self._written[name] = text.strip()
        if name != ANSWER:
            header = HEADERS[self._trace.wanted[len(self._written)]]
            is_at_line_start = self._decode(self._section_tokens).endswith("\n")
            # The header follows other text, since some tokenizers put a space before the start of
            # any.
            texts = ["a\n" if is_at_line_start else "a", f"a\n{header}"]
            lead, whole = self._prompter.tokenizer(texts, add_special_tokens=False)["input_ids"]
            self._header, self._section_tokens = deque(whole[shared_length(lead, whole) :]), []

    def _decode(self, tokens: list[int]) -> str:
        return str(self._prompter.tokenizer.decode(tokens, skip_special_tokens=True))


def _likeliest(logits: torch.Tensor) -> Iterator[int]:
    """Yield tokens, the likeliest first. A few nearly always serve, and are quicker to find."""
    few, many = (min(count, len(logits)) for count in _CANDIDATES)
    yield from logits.topk(few).indices.tolist()
    yield from logits.topk(many).indices.tolist()
