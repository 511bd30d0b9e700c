"""Model back ends: one module for each kind, imported only when a config names it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    runtime_checkable,
)

from pydantic import Field

from overread.cluster import Pod
from overread.section import Count, Section

if TYPE_CHECKING:
    from PIL.Image import Image

    from overread.store import Store

# Everything that a model's answers depend on, bar the request, as JSON values.
Identity = dict[str, Any]


class Cue(NamedTuple):
    """What a control is told, and no other model."""

    is_true: bool
    step: int
    condition: str


@dataclass(frozen=True)
class Question:
    item_id: str
    prompt: str
    cue: Cue | None = None


@dataclass(frozen=True)
class Answer:
    p_true: float
    answer_mass: float | None = None


class Model(Protocol):
    # How it computes its answers, for the record.
    scoring_path: str

    def answer(self, pictures: "Sequence[Image]", questions: Sequence[Question]) -> list[Answer]:
        """Answer every question about one view, each as if it were the only one.

        A view is one picture, or several for a stack. The `blind` condition gives none.
        """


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
    # Modules of the `scoring` extra that must be installed where it is loaded.
    needs: ClassVar[tuple[str, ...]] = ()

    kind: str
    decodings: Annotated[tuple[Literal["greedy"], ...], Field(min_length=1)] = ("greedy",)
    trained_on: tuple[str, ...] = ()
    max_images: Count | None = None
    pod: Pod = Pod()

    @property
    def gpus(self) -> int:
        """For each of its pods."""
        return int(not self.is_control) if self.pod.gpus is None else self.pod.gpus

    def for_pods(self) -> Self:
        """With whatever depends on the hardware settled for its pods, and not for this machine."""
        return self

    @abstractmethod
    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        """Pin the model without loading it. `folder` is the config's. Raises UsageError."""

    @abstractmethod
    def load(self, identity: Identity, folder: Path) -> Model:
        """Load what was pinned. Called only when there is something new to ask."""
