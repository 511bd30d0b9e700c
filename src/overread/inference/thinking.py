"""Noticing that a local model thinks before it answers, and giving it room to."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch

from overread.core.answers import Answer
from overread.core.questions import GenerationParams, Question
from overread.inference.tokenisation import ChatTokeniser
from overread.language.thoughts import MARKS, OPENING, ends_in_thought, has_thought

# This replaces a verdict whose first token would open a thought. It never leaves the scorer.
ABOUT_TO_THINK = Answer(status="thinking")


@dataclass(frozen=True)
class Thinking:
    prompter: ChatTokeniser
    # These are the token limits of a verdict that has to be written, and of a thought before it.
    max_tokens: int = 64
    thinking_tokens: int = 4096

    @cached_property
    def opening(self) -> str:
        """A mark for the thought that the chat template opens, if it opens one."""
        return OPENING * ends_in_thought(self.prompter.after_prompt())

    @cached_property
    def _first_tokens(self) -> list[int]:
        tokenizer = self.prompter.tokenizer
        # The marks follow a line break, since some tokenizers put a space before the start of any
        # text.
        lead, *marks = tokenizer(["\n", *(f"\n{m}" for m in MARKS)], add_special_tokens=False)[
            "input_ids"
        ]
        return sorted({tokens[len(lead)] for tokens in marks if len(tokens) > len(lead)})

    def starts(self, logits: torch.Tensor) -> list[bool]:
        """Say, for each row of full logits, whether a thought is likelier than not."""
        share = (logits[:, self._first_tokens].logsumexp(-1) - logits.logsumexp(-1)).exp()
        return list((share > 0.5).tolist())

    def is_opened(self, question: Question) -> bool:
        return bool(self.opening) and not (question.generation and question.generation.prefill)

    def needs_room(self, question: Question, answer: Answer) -> bool:
        """Whether a question that had no room for a thought is to be asked again."""
        if answer.status == ABOUT_TO_THINK.status:
            return True
        had_room = question.trace or self.is_opened(question) or not self.thinking_tokens
        return bool(answer.is_cut_off and not had_room and has_thought(answer.text or ""))

    def with_room(self, question: Question, most: float) -> Question:
        """Raise a question's token limit for a thought, up to the `most` that fits."""
        usual = GenerationParams(self.max_tokens, question.decoding, question.seed)
        generation = question.generation or usual
        limit = max(generation.max_tokens, min(generation.max_tokens + self.thinking_tokens, most))
        return replace(question, generation=generation._replace(max_tokens=int(limit)))
