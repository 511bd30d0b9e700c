"""The base of back ends that take a prompt, with the settings that reword it."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import StringConstraints, field_validator

from overread.config.section import Count, NonNegative
from overread.core.questions import Identity
from overread.models.backend import Backend

_SLOT = re.compile(r"\{(prompt|preamble|statement|yes|no)\}")
_INSTRUCTION = "Answer Yes or No"
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ChatBackend(Backend):
    writes: ClassVar[bool] = True

    prompt: str = "{prompt}"
    """A yes-or-no question, from `{prompt}` or `{preamble}`, `{statement}`, `{yes}`, `{no}`."""
    system: str | None = None
    """A system message."""
    answer_words: tuple[Word, Word] = ("Yes", "No")
    """The words that accept and reject a statement. The instruction names them."""
    scoring: Literal["probability", "text"] = "probability"
    """`text` reads the verdict from a written reply. A model that thinks first always writes."""
    max_tokens: Count = 64
    """The longest such reply."""
    thinking_tokens: NonNegative = 4096
    """How many more tokens any reply may have, if the model thinks first."""

    @field_validator("prompt")
    @classmethod
    def _asks_something(cls, prompt: str) -> str:
        for typo in re.findall(r"\{\w+\}", _SLOT.sub("", prompt)):
            raise ValueError(
                f"{typo} is no slot; use {{prompt}}, {{preamble}}, {{statement}}, {{yes}} or {{no}}"
            )
        # Without the preamble, every condition would be asked as `plain`.
        if "{prompt}" not in prompt and not ("{preamble}" in prompt and "{statement}" in prompt):
            raise ValueError("should hold {prompt}, or both {preamble} and {statement}")
        return prompt

    @field_validator("answer_words")
    @classmethod
    def _differ(cls, words: tuple[str, str]) -> tuple[str, str]:
        if words[0].casefold() == words[1].casefold():
            raise ValueError('should be two different words, such as ["True", "False"]')
        return words

    @property
    def verdict_words(self) -> tuple[str, str]:
        return self.answer_words

    def word(self, prompt: str, statement: str) -> str:
        yes, no = self.answer_words
        if self.prompt == "{prompt}" and (yes, no) == ("Yes", "No"):
            return prompt
        # Split at the last instruction, since a context before it may hold the same words.
        before, instruction, after = prompt.rpartition(_INSTRUCTION)
        if instruction:
            prompt = f"{before}Answer {yes} or {no}{after}"
        elif "{yes}" not in self.prompt and (yes, no) != ("Yes", "No"):
            prompt = f"{prompt}\nAnswer {yes} or {no}."
        preamble = (before if instruction else after.rpartition(statement)[0]).rpartition("\n")[0]
        slots = {"prompt": prompt, "preamble": preamble, "statement": statement}
        slots |= {"yes": yes, "no": no}
        return _SLOT.sub(lambda slot: slots[slot[1]], self.prompt)

    def changed(self, *keys: str) -> Identity:
        """Return those of these keys that are not at their default.

        Only they enter an identity, so that adding a key leaves cached answers valid.
        """
        return self.model_dump(mode="json", include=set(keys), exclude_defaults=True)
