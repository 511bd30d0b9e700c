"""Model back ends: one module for each kind, imported only when a config names it."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    NamedTuple,
    Protocol,
    Self,
    runtime_checkable,
)

from pydantic import AfterValidator, Field, model_validator

from overread.cluster import Pod
from overread.errors import suggest
from overread.language.traces import HEADERS
from overread.models.decoding.settings import METHODS, Method, parse_method
from overread.models.decodings import DECODINGS, GREEDY
from overread.section import Count, Section, once_each

if TYPE_CHECKING:
    from PIL.Image import Image

    from overread.imaging.flat_masks import Mask
    from overread.store import Store

# Everything that a model's answers depend on, bar the request, as JSON values.
Identity = dict[str, Any]


class Cue(NamedTuple):
    """What a control is told, and no other model."""

    is_true: bool | None
    step: int | None
    condition: str
    # Where free text is wanted: a right answer, and a wrong one.
    texts: tuple[str, str] | None = None


class Writing(NamedTuple):
    """Asks for free text, and not for yes or no."""

    max_tokens: int
    decoding: str = GREEDY
    seed: int = 0
    # Words that the reply is made to start with, where the model allows it.
    prefill: str = ""


class Form(NamedTuple):
    """Asks for a trace, a section at a time. The `prefill` ends with the first header to fill."""

    given: Mapping[str, str]
    # The answers that a closed question allows.
    choices: tuple[str, ...]
    # Of each section.
    max_tokens: int

    @property
    def wanted(self) -> list[str]:
        return [name for name in HEADERS if name not in self.given]


class Region(NamedTuple):
    """A part of a view's picture."""

    region_id: str
    area_share: float
    png: bytes

    @classmethod
    def of(cls, mask: "Mask") -> "Region":
        from overread.imaging.flat_masks import mask_id, to_png

        return cls(mask_id(mask), float(mask.mean()), to_png(mask))

    @property
    def mask(self) -> "Mask":
        from overread.imaging.flat_masks import from_png

        return from_png(self.png)


@dataclass(frozen=True)
class Question:
    item_id: str
    prompt: str
    cue: Cue | None = None
    writing: Writing | None = None
    # For a model that reads no prompt: the statement, and the twin that contradicts it.
    captions: tuple[str, str] | None = None
    # Of a yes-or-no question, as `writing` has them for free text.
    decoding: str = GREEDY
    seed: int = 0
    # Those that its decoder works with.
    regions: Sequence[Region] = ()
    # Only for a back end that `prefills`.
    form: Form | None = None


@dataclass(frozen=True)
class Answer:
    """A probability, or else the reply as it was written. Any other `status` says why neither."""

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


class Batch(NamedTuple):
    """The questions about one view."""

    pictures: "Sequence[Image]"
    questions: Sequence[Question]


class Estimate(NamedTuple):
    """What some batches would take. None where a back end cannot tell."""

    input_tokens: float | None = None
    output_tokens: float | None = None
    seconds: float | None = None
    cost: float | None = None


class Model(Protocol):
    # How it computes its answers, for the record.
    scoring_path: str

    def answer(self, pictures: "Sequence[Image]", questions: Sequence[Question]) -> list[Answer]:
        """Answer every question about one view, each as if it were the only one.

        A view is one picture, or several for a stack. The `blind` condition gives none.
        """


@runtime_checkable
class StreamingModel(Protocol):
    """What a model also has if it gains from working on several views at once."""

    def answer_all(self, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
        """In order. A batch that failed gives its error; an error that is raised ends the job."""


@runtime_checkable
class VolumeModel(Protocol):
    """What the model of a back end with `takes_volumes` also has."""

    def answer_volume(
        self, arrays: Mapping[str, Any], questions: Sequence[Question]
    ) -> list[Answer]:
        """`suv`, `hu` and `mark` on one grid, as the view's kind has them, and its LPS `affine`."""


class Backend(Section):
    """A `[models.NAME]` table, and the means to load the model that it names."""

    # A control is shown no picture, is told the truth, and has its answers kept by item.
    is_control: ClassVar[bool] = False
    takes_volumes: ClassVar[bool] = False
    # Whether it answers a question that has `writing`.
    writes: ClassVar[bool] = False
    # Whether it can be asked under CAST and the other decoders that reach inside a model.
    takes_decoders: ClassVar[bool] = False
    # Whether it judges by `captions`, and so takes no prompt, context or blind question.
    takes_captions: ClassVar[bool] = False
    # Whether its answers were made elsewhere. It is shown no picture, and they are kept by item.
    is_recorded: ClassVar[bool] = False
    # Whether it computes elsewhere. Its work is then one job, so that its limits hold for a run.
    is_remote: ClassVar[bool] = False
    # Modules of the `scoring` extra that must be installed where it is loaded.
    needs: ClassVar[tuple[str, ...]] = ()

    kind: str
    decodings: Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(once_each)] = (
        GREEDY,
    )
    decoders: dict[str, dict[str, Any]] = Field(default_factory=dict)
    trained_on: tuple[str, ...] = ()
    max_images: Count | None = None
    pod: Pod = Pod()

    @model_validator(mode="after")
    def _can_decode(self) -> Self:
        for name in self.decoders:
            if name in DECODINGS or name not in self.decodings:
                raise ValueError(f"decoders.{name} is unused; give it a new name in 'decodings'")
        known = [*DECODINGS, *METHODS, *self.decoders]
        for name in self.decodings:
            if name not in known:
                raise ValueError(f"decodings: unknown decoding '{name}'; {suggest(name, known)}")
            can = self.writes if name in DECODINGS else self.takes_decoders
            if name != GREEDY and not can:
                raise ValueError(
                    f"a model of kind '{self.kind}' cannot decode by '{name}'; remove it from"
                    " 'decodings'"
                )
        _ = self.methods
        return self

    @cached_property
    def methods(self) -> dict[str, Method]:
        """The settings of those of its decodings that need a decoder."""
        names = (name for name in self.decodings if name not in DECODINGS)
        return {name: parse_method(name, self.decoders.get(name, {})) for name in names}

    @property
    def looks(self) -> bool:
        """Whether it is shown the pictures."""
        return not (self.is_control or self.is_recorded)

    @property
    def region_kinds(self) -> frozenset[str]:
        kinds = (each.region_kind for each in self.methods.values() if self.looks)
        return frozenset(filter(None, kinds))

    @property
    def computes_here(self) -> bool:
        return self.looks and not self.is_remote

    @property
    def gpus(self) -> int:
        """For each of its pods."""
        return int(self.computes_here) if self.pod.gpus is None else self.pod.gpus

    @property
    def takes_pictures(self) -> bool:
        return True

    @property
    def prefills(self) -> bool:
        """Whether its reply can be started for it, and so kept to a question's `form`."""
        return False

    @property
    def is_trainable(self) -> bool:
        return False

    @property
    def verdict_words(self) -> tuple[str, str]:
        """Those by which a written reply accepts and rejects a statement."""
        return "Yes", "No"

    @property
    def rechecks(self) -> int:
        """How many cached answers each run asks for again, to notice a model that has changed."""
        return 0

    def word(self, prompt: str, statement: str) -> str:
        """A yes-or-no question as this model is to be asked it."""
        return prompt

    def check_privacy(self, restricted: Collection[str]) -> None:
        """Raises UsageError if it may not be shown the studies of these sources."""

    def remarks(self, identity: Identity, folder: Path, item_ids: Iterable[str]) -> list[str]:
        """What its user should know, given the run's items."""
        return []

    def estimate(self, identity: Identity, folder: Path, batches: Sequence[Batch]) -> Estimate:
        """For `--dry-run`, so it loads no weights and asks nothing."""
        return Estimate()

    def training_record(
        self, identity: Identity, folder: Path, store: "Store"
    ) -> dict[str, Any] | None:
        """What `overread finetune` wrote of its training, if that made it."""
        return None

    def fetch(self, identity: Identity, store: "Store") -> None:
        """Bring to this machine whatever `load` needs from the store."""

    def for_pods(self) -> Self:
        """With whatever depends on the hardware settled for its pods, and not for this machine."""
        return self

    @abstractmethod
    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        """Pin the model without loading it. `folder` is the config's. Raises UsageError."""

    @abstractmethod
    def load(self, identity: Identity, folder: Path) -> Model:
        """Load what was pinned. Called only when there is something new to ask."""
