"""Tokenising prompts exactly as the model's chat template and processor would."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from PIL import Image

from overread.core.errors import OverreadError
from overread.core.requests import Message
from overread.inference.feature_cache import CacheEntry
from overread.inference.prefix_tree import shared_length

Pictures = Sequence[Image.Image]
# A prompt is one message from the user, or a whole conversation.
Prompt = str | tuple[Message, ...]


class TokenisedView(NamedTuple):
    """Several prompts on the same pictures."""

    # The first prompt, as the model takes it.
    inputs: Any
    sequences: list[list[int]]
    # This is the length of the prefix that they share, which ends with the pictures.
    start: int
    # The entry belongs to these very pictures, so whoever changes `inputs` must change it too.
    entry: CacheEntry | None = None

    @property
    def endings(self) -> list[list[int]]:
        return [tokens[self.start :] for tokens in self.sequences]


@dataclass(frozen=True)
class ChatTokeniser:
    # For a model that takes only text, this is its tokenizer.
    processor: Any
    system: str | None = None
    template_options: Mapping[str, Any] = field(default_factory=dict)
    # This caches slow results that depend only on the size of a picture.
    by_size: dict[object, Any] = field(default_factory=dict, init=False, compare=False)

    @property
    def tokenizer(self) -> Any:
        return getattr(self.processor, "tokenizer", self.processor)

    def inputs(self, pictures: Pictures, prompt: Prompt, prefill: str = "") -> Any:
        """Make the model's inputs for one whole prompt and its pictures."""
        return self._apply(
            [picture.convert("RGB") for picture in pictures],
            prompt,
            prefill,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            # A report that holds `<image>` or `<|im_end|>` stays text.
            sanitize_control_tokens=self._holds_control_token(prompt),
        )

    def tokenise(
        self,
        pictures: Pictures,
        prompts: Sequence[Prompt],
        prefills: Sequence[str] = (),
        *,
        with_pixels: bool = True,
    ) -> TokenisedView:
        """Tokenise every prompt, processing the pictures only once.

        Each prompt is tokenised whole, since tokenising parts changes the tokens at their joins.
        The processor only expands the image's placeholder, and a probe shows into what.
        """
        asked = list(zip(prompts, prefills or [""] * len(prompts), strict=True))
        is_own = with_pixels and not self._holds_control_token(prompts[0])
        probe = asked[0] if is_own else ("Look.", "")
        inputs = self.inputs(pictures, *probe) if with_pixels else self.layout(pictures)
        expanded = inputs["input_ids"][0].tolist()
        texts = [self._apply(pictures, *pair, tokenize=False) for pair in (probe, *asked)]
        first, *bare = self.tokenizer(texts, add_special_tokens=False)["input_ids"]
        tail = shared_length(expanded[::-1], first[::-1])
        head, bare_head = expanded[: len(expanded) - tail], first[: len(first) - tail]
        sequences = [
            head + tokens[len(bare_head) :]
            if tokens[: len(bare_head)] == bare_head and not self._holds_control_token(pair[0])
            else self.inputs(pictures, *pair)["input_ids"][0].tolist()
            for pair, tokens in zip(asked, bare, strict=True)
        ]
        start = min(min(shared_length(expanded, tokens), len(tokens) - 1) for tokens in sequences)
        if pictures:
            # Where the placeholder is only repeated, its last copy lies in the tail.
            is_repeated = bool(head) and expanded[len(head) : len(head) + 1] == head[-1:]
            start = min(start, len(head) + is_repeated) if head else start
        return TokenisedView(inputs, sequences, start)

    def layout(self, pictures: Pictures) -> Any:
        """Return the inputs for pictures of these sizes without pixels, which saves resizing."""
        if (sizes := tuple(picture.size for picture in pictures)) not in self.by_size:
            self.by_size[sizes] = dict(self.inputs(pictures, "Look."))
            del self.by_size[sizes]["pixel_values"]
        return self.by_size[sizes]

    def after_prompt(self) -> str:
        """Return what the chat template puts between a prompt and the model's first token."""
        return str(self._apply((), "Look.", "", tokenize=False)).rpartition("Look.")[2]

    def spellings(self, word: str) -> list[int]:
        """List the single tokens that spell an answer, in any case and with any leading space."""
        forms = [
            space + case(word) for space in ("", " ") for case in (str.title, str.lower, str.upper)
        ]
        encoded = self.tokenizer(forms, add_special_tokens=False)["input_ids"]
        tokens = {tokens[0] for tokens in encoded if len(tokens) == 1}
        tokens -= {self.tokenizer.unk_token_id}
        if not tokens:
            raise OverreadError(
                f"its tokenizer has no single token for '{word}'; choose other 'answer_words', or"
                ' set scoring = "text"'
            )
        return sorted(tokens)

    def _apply(self, pictures: Pictures, prompt: Prompt, prefill: str, **options: Any) -> Any:
        # transformers does not sanitise the control tokens of a message that is to be continued.
        prefill = self._control_tokens.sub(lambda match: f"{match[0][0]} {match[0][1:]}", prefill)
        turns = [("system", self.system or ""), *_turns(prompt), ("assistant", prefill)]
        messages = [
            {"role": role, "content": self._content(pictures if at == 1 else (), text)}
            for at, (role, text) in enumerate(turns)
            if text or 0 < at < len(turns) - 1
        ]
        return self.processor.apply_chat_template(
            messages,
            add_generation_prompt=not prefill,
            continue_final_message=bool(prefill),
            **self.template_options,
            **options,
        )

    def _content(self, pictures: Pictures, text: str) -> Any:
        if self.tokenizer is self.processor:
            return text
        images = [{"type": "image", "image": picture} for picture in pictures]
        return [*images, {"type": "text", "text": text}]

    def _holds_control_token(self, prompt: Prompt) -> bool:
        return any(self._control_tokens.search(text) for _, text in _turns(prompt))

    @cached_property
    def _control_tokens(self) -> re.Pattern[str]:
        added = [token for token in self.tokenizer.get_added_vocab() if token.strip()]
        return re.compile("|".join(map(re.escape, added)) or "(?!)")


def _turns(prompt: Prompt) -> list[tuple[str, str]]:
    if isinstance(prompt, str):
        return [("user", prompt)]
    return [(message.role, message.text) for message in prompt]
