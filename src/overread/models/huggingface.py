"""The `transformers` kind: an image-text-to-text model from the Hub or a folder."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import StrictBool

from overread.models import Backend, Identity, Model, weights

if TYPE_CHECKING:
    from overread.store import Store

# Raise it when a change alters the p_true that a request gets.
_SCORING_MODE = "forced-choice-1"


class HuggingFace(Backend):
    needs: ClassVar[tuple[str, ...]] = ("torch", "transformers")

    path: str
    revision: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    tiling: StrictBool = False

    def for_pods(self) -> Self:
        usual = "bfloat16" if self.gpus else "float32"
        return self.model_copy(update={"dtype": usual}) if self.dtype == "auto" else self

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        pinned = weights.pin(self.path, self.revision, folder, store)
        dtype: str = self.dtype
        if dtype == "auto":
            from overread.models.hardware import best_dtype

            dtype = best_dtype()
        return {
            "kind": self.kind,
            **pinned,
            "dtype": dtype,
            "tiling": self.tiling,
            "mode": _SCORING_MODE,
        }

    def load(self, identity: Identity, folder: Path) -> Model:
        from overread.models.forced_choice import load_scorer

        location = weights.locate(identity, self.path, folder)
        return load_scorer(*location, identity["dtype"], tiling=self.tiling)
