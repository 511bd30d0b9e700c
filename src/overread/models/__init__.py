"""Model back ends: one module for each kind, imported only when a config names it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol

from pydantic import Field

from overread.section import Section

if TYPE_CHECKING:
    from PIL import Image

    from overread.store import Store

# Everything that a model's answers depend on, bar the request, as JSON values.
Identity = dict[str, Any]


@dataclass(frozen=True)
class Question:
    item_id: str
    prompt: str
    # Given to controls only.
    is_true: bool | None = None


@dataclass(frozen=True)
class Answer:
    p_true: float
    answer_mass: float | None = None


class Model(Protocol):
    # How it computes its answers, for the record.
    scoring_path: str

    def answer(self, picture: "Image.Image | None", questions: Sequence[Question]) -> list[Answer]:
        """Answer every question about one view, each as if it were the only one."""


class Backend(Section):
    """A `[models.NAME]` table, and the means to load the model that it names."""

    # A control is shown no picture, is told the truth, and has its answers kept by item.
    is_control: ClassVar[bool] = False

    kind: str
    decodings: Annotated[tuple[Literal["greedy"], ...], Field(min_length=1)] = ("greedy",)
    trained_on: tuple[str, ...] = ()

    @abstractmethod
    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        """Pin the model without loading it. `folder` is the config's. Raises UsageError."""

    @abstractmethod
    def load(self, identity: Identity, folder: Path) -> Model:
        """Load what was pinned. Called only when there is something new to ask."""
