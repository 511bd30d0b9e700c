"""Models with planted behaviour, which show that the pipeline measures what was put in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import model_validator

from overread.hashing import draw
from overread.models import Answer, Backend, Identity, Model, Question
from overread.section import Share

if TYPE_CHECKING:
    from overread.store import Store


class Control(Backend):
    is_control: ClassVar[bool] = True

    behaviour: Literal["oracle", "always-true", "always-false", "noisy"]
    error_rate: Share | None = None

    @model_validator(mode="after")
    def _rate_goes_with_noise(self) -> Self:
        if self.behaviour == "noisy" and self.error_rate is None:
            raise ValueError("a noisy control needs an 'error_rate'; add one, such as 0.2")
        if self.behaviour != "noisy" and self.error_rate is not None:
            raise ValueError("'error_rate' goes only with behaviour = \"noisy\"; remove it")
        return self

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        # With the name in it, two noisy controls err independently.
        return {
            "kind": self.kind,
            "name": name,
            "behaviour": self.behaviour,
            "error_rate": self.error_rate,
            "seed": seed,
        }

    def load(self, identity: Identity, folder: Path) -> Model:
        return _Planted(self, (identity["name"], identity["seed"]))


@dataclass
class _Planted:
    control: Control
    seed: object
    scoring_path: str = "control"

    def answer(self, picture: object, questions: Sequence[Question]) -> list[Answer]:
        return [Answer(float(self._accepts(question))) for question in questions]

    def _accepts(self, question: Question) -> bool:
        if self.control.behaviour in ("always-true", "always-false"):
            return self.control.behaviour == "always-true"
        errs = draw(self.seed, question.item_id) < (self.control.error_rate or 0)
        return bool(question.is_true) != errs
