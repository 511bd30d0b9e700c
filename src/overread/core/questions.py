"""What a back end is given: a request, worded for one model and set to one decoding."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from overread.core.decodings import GREEDY
from overread.core.registry import lazy
from overread.core.requests import BLIND, PLAIN, Message, StatedClaim, TraceRequest

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

# Everything that a model's answers depend on, except the request, as JSON values.
Identity = dict[str, Any]


class GroundTruth(NamedTuple):
    """What a control is told. No other model sees it."""

    is_true: bool | None
    step: int | None
    condition: str
    # Where free text is wanted, these are a right reply and a wrong one.
    texts: tuple[str, str] | None = None
    # These are the options of a closed question.
    options: tuple[str, ...] = ()
    # These are the request's own `cheats`.
    cheats: Mapping[str, str] | None = None


class GenerationParams(NamedTuple):
    """How to generate a reply, where text is wanted and not a probability."""

    max_tokens: int
    decoding: str = GREEDY
    seed: int = 0
    # Words that the reply is made to start with, where the model allows it.
    prefill: str = ""


class Region(NamedTuple):
    """A part of a view's picture."""

    region_id: str
    area_share: float
    png: bytes

    @classmethod
    def of(cls, mask: Any) -> "Region":
        region: Region = lazy("overread.imaging.flat_masks:region_of")(mask)
        return region

    @property
    def mask(self) -> Any:
        """The region as a Boolean array of the picture's size."""
        import numpy as np
        from PIL import Image

        return np.array(Image.open(io.BytesIO(self.png)), bool)


class AskedClaim(NamedTuple):
    """A statement, for a model that reads no words."""

    claim: StatedClaim
    # These are the study and the patient of the picture that is shown.
    study_id: str
    patient_id: str


@dataclass(frozen=True)
class Question:
    """All that a back end is told of a request. It wants `p_true`, unless it has `generation`."""

    item_id: str
    # For a conversation this is the transcript, so a model that takes one turn still gets it all.
    prompt: str
    # Only a control gets this.
    ground_truth: GroundTruth | None = None
    generation: GenerationParams | None = None
    # Only a `CaptionBackend` gets these: the statement, and the one that contradicts it.
    captions: tuple[str, str] | None = None
    # These two apply to a verdict. For free text, `generation` has its own.
    decoding: str = GREEDY
    seed: int = 0
    # The regions that the decoder may choose among.
    regions: Sequence[Region] = ()
    # Only a back end that `prefills` gets this.
    trace: TraceRequest | None = None
    # Only a `ClaimBackend` gets this.
    asked: AskedClaim | None = None
    # Whether the prompt quotes a report, so that no error message may quote the prompt.
    quotes_reports: bool = False
    # A JSON Schema, as text, that the reply should follow.
    schema: str = ""
    # Every turn, if there are several.
    conversation: tuple[Message, ...] = ()
    # The view that it is about, if any, and that view's depth, such as `stack` or `volume`.
    view_id: str = ""
    depth: str | None = None
    # A statement and its opposite share their condition, so this gives no answer away.
    condition: str = PLAIN
    # The key of its answer in the cache.
    request_id: str = ""

    @property
    def messages(self) -> tuple[Message, ...]:
        """The prompt as chat messages. The pictures go with the first."""
        return self.conversation or (Message("user", self.prompt),)

    @property
    def shows_view(self) -> bool:
        return bool(self.view_id) and self.condition != BLIND


@dataclass(frozen=True)
class Unsupported:
    """The reason why a model cannot be asked a question. It counts as false."""

    reason: str

    def __bool__(self) -> bool:
        return False


class Batch(NamedTuple):
    """The questions about one view."""

    pictures: "Sequence[Picture]"
    questions: Sequence[Question]


class Estimate(NamedTuple):
    """What some batches would take. A field is None where the back end cannot tell."""

    input_tokens: float | None = None
    output_tokens: float | None = None
    seconds: float | None = None
    cost: float | None = None
