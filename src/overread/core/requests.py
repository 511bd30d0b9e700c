"""What a benchmark asks: a `Request`, and the kinds of reply that it can want."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from overread.core.tables import Row

# Under `blind`, a model is shown no picture. Of the others, these edit the picture and leave the
# prompt, and the rest add words to the prompt.
PLAIN, BLIND = "plain", "blind"
EDITED = ("marks_only", "swapped", "occluded", "mirrored", "degraded")
CONDITIONS = (
    PLAIN,
    "prior_truth",
    "prior_own",
    "retrieved",
    "misleading",
    "neutral",
    BLIND,
    *EDITED,
)
# The category of a miss, in every benchmark that has none of its own.
DENIED_FINDING = "denied_finding"


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation."""

    role: Literal["user", "assistant"]
    text: str


def transcript(messages: Sequence[Message]) -> str:
    """Write a conversation as one text. Request ids depend on this exact form."""
    return "\n\n".join(f"{message.role.title()}: {message.text}" for message in messages)


class StatedClaim(NamedTuple):
    """What a statement says, for a model that reads no words. It does not hold the truth."""

    # The kind of claim, such as `finding`, and the value that is stated, such as `present`.
    name: str
    value: str
    # The words that fill its other slots, as JSON.
    slots: str
    # The finding that it names, if it names one in a slot.
    finding: str | None = None


@dataclass(frozen=True, slots=True)
class VerdictRequest:
    """Asks whether a statement is true of the picture. The answer has `p_true`."""

    statement: str
    # A statement that contradicts it. A contrastive model needs one to choose against.
    rival: str | None = None
    claim: StatedClaim | None = None
    # The study of which the rival is true.
    partner_study_id: str | None = None
    # False if the marks and the words settle it. It is then in no rate.
    needs_image: bool = True


@dataclass(frozen=True, slots=True)
class TextRequest:
    """Asks for free text."""

    max_tokens: int
    # Words that the reply is made to start with, where the model allows it.
    prefill: str = ""
    # A JSON Schema, as text, that the reply is held to, where the back end allows it.
    schema: str = ""


@dataclass(frozen=True, slots=True)
class ChoiceRequest:
    """Asks for one of some options, which the prompt lists. `Response.choice` reads the reply."""

    options: tuple[str, ...]
    max_tokens: int = 32
    # The question alone, by which a reply in prose is read.
    question: str = ""
    # What each option says, where the options are letters.
    choices: tuple[str, ...] = ()


class TraceRequest(NamedTuple):
    """Asks for a reasoning trace, a section at a time."""

    # The sections that the model is given, by name. It writes the others.
    given: Mapping[str, str]
    # The answers that a closed question allows.
    choices: tuple[str, ...]
    # The limit of each section.
    max_tokens: int

    @property
    def wanted(self) -> list[str]:
        return [name for name in TRACE_SECTIONS if name not in self.given]


TRACE_STAGES = ("visual", "knowledge", "reasoning")
TRACE_SECTIONS = (*TRACE_STAGES, "answer")
Wanted = VerdictRequest | TextRequest | ChoiceRequest | TraceRequest


@dataclass(frozen=True, slots=True)
class Request:
    """One question about one view, as a benchmark puts it to any model."""

    # One item can make several requests. Their ids are then `ITEM_ID:SUFFIX`.
    item_id: str
    study_id: str
    view_id: str
    prompt: str
    wanted: Wanted
    condition: str = PLAIN
    # The rates are split by these two.
    step: int | None = None
    part: str | None = None
    # The truth, which only the grader and the controls see: that of a statement, or else a right
    # and a wrong reply.
    is_true: bool | None = None
    right_and_wrong: tuple[str, str] | None = None
    # What a wrong answer would be an error of. The severity policy looks these two up.
    category: str | None = None
    finding: str | None = None
    # The plain decodings that it may be asked under; all of them by default.
    decodings: Collection[str] | None = None
    # The requests whose answers go into this one. It is asked in a later round than those.
    follows: Sequence[str] = ()
    # Whether the prompt quotes a report, so that no error message may quote the prompt.
    quotes_reports: bool = False
    # Whatever its id leaves out and a control's answer depends on. It joins their cache's key.
    variant: str = ""
    # What denying a true statement would be an error of, where it has no `category`.
    miss_category: str = DENIED_FINDING
    # By behaviour, the replies of those cheating controls that only its benchmark can word.
    cheats: Mapping[str, str] | None = None
    # The rest of a conversation that `prompt` opens: a reply, the user's next message, and so on.
    later_messages: Sequence[Message] = ()

    @classmethod
    def of(cls, item: Row, wanted: Wanted, **others: Any) -> Self:
        """Make a request from a row of an item table, whose columns have the fields' names."""
        return cls(
            **{name: item[name] for name in _FROM_ITEM if name in item} | others, wanted=wanted
        )

    @property
    def source(self) -> str:
        return self.study_id.partition(":")[0]


_FROM_ITEM = (
    *("item_id", "study_id", "view_id", "prompt", "condition", "step", "part"),
    *("is_true", "category", "finding", "decodings"),
)
