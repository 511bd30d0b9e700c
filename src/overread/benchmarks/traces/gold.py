"""Define a question with its gold trace, before it becomes an item."""

from dataclasses import dataclass, field
from typing import Any

from overread.imaging.view import View

# The origin of a VQA set's question, of which only the answer is known.
QUESTION = "question"


@dataclass(frozen=True)
class GoldTrace:
    # `facts`, `published` or QUESTION.
    origin: str
    # An entry of the knowledge table, or a published set.
    topic: str
    subject: str
    view: View
    question: str
    prompt: str
    # None for an open question.
    options: tuple[str, ...] | None
    # By the section's name: the gold trace, and what a control writes when it errs there.
    right: dict[str, str]
    wrong: dict[str, str]
    finding: str | None = None
    # What the rules hold a visual section to.
    facts: dict[str, Any] = field(default_factory=dict)
