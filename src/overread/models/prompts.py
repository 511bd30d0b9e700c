"""Tokenising prompts exactly as the model's chat template and processor would."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from overread.errors import OverreadError
from overread.models.prefix_tree import shared_length

Pictures = Sequence[Image.Image]


@dataclass(frozen=True)
class Prompter:
    processor: Any

    def inputs(self, pictures: Pictures, prompt: str) -> Any:
        """One whole prompt with its pictures, as the model takes it."""
        text = self._chat(prompt, len(pictures))
        return self.processor(
            text=[text],
            images=[[picture.convert("RGB") for picture in pictures]] if pictures else None,
            add_special_tokens=self._needs_start(text),
            return_tensors="pt",
        )

    def tokenise(self, pictures: Pictures, prompts: Sequence[str]) -> tuple[Any, list[list[int]]]:
        """The first prompt's inputs, and every prompt's tokens, processing the picture once.

        Each prompt is tokenised whole, since tokenising parts changes the tokens at their joins.
        The processor only expands the image's placeholder, and the first prompt shows into what.
        """
        first = self.inputs(pictures, prompts[0])
        expanded = first["input_ids"][0].tolist()
        texts = [self._chat(prompt, len(pictures)) for prompt in prompts]
        special = self._needs_start(texts[0])
        bare = self.processor.tokenizer(texts, add_special_tokens=special)["input_ids"]
        tail = shared_length(expanded[::-1], bare[0][::-1])
        head, bare_head = expanded[: len(expanded) - tail], bare[0][: len(bare[0]) - tail]
        return first, [
            head + tokens[len(bare_head) :]
            if tokens[: len(bare_head)] == bare_head
            else self.inputs(pictures, prompt)["input_ids"][0].tolist()
            for prompt, tokens in zip(prompts, bare, strict=True)
        ]

    def spellings(self, word: str) -> list[int]:
        """The single tokens that spell an answer, in any case, with or without a space before."""
        forms = [
            space + case(word) for space in ("", " ") for case in (str.title, str.lower, str.upper)
        ]
        encoded = self.processor.tokenizer(forms, add_special_tokens=False)["input_ids"]
        tokens = sorted({tokens[0] for tokens in encoded if len(tokens) == 1})
        if not tokens:
            raise OverreadError(f"its tokenizer has no single token for '{word}'")
        return tokens

    def _chat(self, prompt: str, n_pictures: int) -> str:
        content = [*[{"type": "image"}] * n_pictures, {"type": "text", "text": prompt}]
        messages = [{"role": "user", "content": content}]
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=True))

    def _needs_start(self, text: str) -> bool:
        start = self.processor.tokenizer.bos_token
        return not (start and text.startswith(start))
