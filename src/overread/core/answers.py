"""What a back end gives back, and the response that pairs it with its request."""

from dataclasses import dataclass

from overread.core.requests import Request
from overread.core.tables import Row

# These scoring paths say who read a written verdict: the rules, the rules after a second reply, the
# entailment model or the judge.
TEXT, ASKED_AGAIN, ENTAILMENT, JUDGED = WRITTEN = ("text", "asked_again", "entailment", "judged")
# This is the scoring path of a reply that picks none of its options.
UNREAD = "unread"


@dataclass(frozen=True)
class Answer:
    """A probability, or the reply as it was written. A `status` other than `ok` says why not."""

    p_true: float | None = None
    answer_mass: float | None = None
    text: str | None = None
    status: str = "ok"
    input_tokens: int | None = None
    output_tokens: int | None = None
    is_cut_off: bool | None = None
    seconds: float | None = None
    n_passes: int | None = None
    region_id: str | None = None
    region_area_share: float | None = None
    # How the answer was computed. The ask loop fills this in.
    scoring_path: str | None = None
    # Whether a server sampled the reply in its own way, and not as the decoding asks.
    is_sampled: bool | None = None
    # This is the verdict in a word, where the rules could not read it in `text`.
    second_reply: str | None = None


@dataclass(frozen=True, slots=True)
class Response:
    """One model's answer to one request, under one decoding: a row of the table `responses`."""

    request: Request
    model: str
    decoding: str
    answer: Answer
    # The option that the reply picks, if a choice was wanted and it picks one.
    choice: str | None = None

    @property
    def is_untested(self) -> bool:
        """Whether the model cannot take this kind of item, which is then not held against it."""
        return self.answer.status == "unsupported"

    @property
    def key(self) -> Row:
        return {"item_id": self.request.item_id, "model": self.model, "decoding": self.decoding}
