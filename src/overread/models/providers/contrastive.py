"""The `contrastive` kind: a CLIP-style model, which chooses between a statement and its twin."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import StrictBool

from overread.core.batching import Model
from overread.core.errors import UsageError, require
from overread.core.questions import Identity
from overread.inference import weights
from overread.models.backend import Backend

if TYPE_CHECKING:
    from overread.store import Store

# Raise it when a change alters the p_true that a request gets.
_SCORING_MODE = "twin-choice-1"


class Contrastive(Backend):
    takes_captions: ClassVar[bool] = True
    needs: ClassVar[tuple[str, ...]] = ("torch", "transformers")

    path: str
    """A Hub name or folder."""
    revision: str | None = None
    """A Hub branch or commit."""
    dtype: Literal["auto", "float32"] = "auto"
    """Always float32, since lower precision would round two captions to one similarity."""
    trust_remote_code: StrictBool = False
    """Whether to run the model's own Python files."""

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        try:
            pinned = weights.pin(self.path, self.revision, folder, store)
        except UsageError as error:
            try:
                pinned = weights.pin(self.path, self.revision, folder, store, weights.OPEN_CLIP)
            except UsageError:
                raise error from None
            pinned["library"] = "open_clip"
        return {"kind": self.kind, **pinned, "mode": _SCORING_MODE}

    def load(self, identity: Identity, folder: Path) -> Model:
        from overread.inference import contrastive as similarity

        location, commit = weights.locate(identity, self.path, folder)
        if identity.get("library") == "open_clip":
            require("open-clip", "open_clip")
            return similarity.ContrastiveScorer(similarity.from_open_clip(location, commit))
        return similarity.ContrastiveScorer(
            similarity.from_transformers(location, commit, self.trust_remote_code)
        )
