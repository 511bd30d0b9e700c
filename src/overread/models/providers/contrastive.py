"""The `contrastive` kind: a CLIP-style model, which chooses between a statement and its twin."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import StrictBool

from overread.core.batching import Model
from overread.core.errors import UsageError, require
from overread.core.questions import Identity
from overread.inference import weights
from overread.inference.checkpoint import Checkpoint
from overread.models.promptless import CaptionBackend

if TYPE_CHECKING:
    from overread.store import Store

# Raise this when a change alters the p_true that a request gets.
_SCORING_MODE = "twin-choice-1"


class Contrastive(CaptionBackend):
    needs: ClassVar[tuple[str, ...]] = ("torch", "transformers")

    path: str
    """A Hub name or folder."""
    revision: str | None = None
    """A Hub branch or commit."""
    dtype: Literal["auto", "float32"] = "auto"
    """Always float32, since lower precision would round two captions to one similarity."""
    trust_remote_code: StrictBool = False
    """Whether to run the model's own Python files."""
    text_model: str | None = None
    """For BiomedCLIP: a folder or Hub name with its text tower's `config.json`."""

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        try:
            pinned = weights.pin(self.path, self.revision, folder, store)
        except UsageError as error:
            try:
                pinned = weights.pin(self.path, self.revision, folder, store, weights.OPEN_CLIP)
            except UsageError:
                raise error from None
            pinned["library"] = "open_clip"
            self._text_model(pinned, folder)
        if self.trust_remote_code:
            Checkpoint(pinned, self.path, folder).check_own_code(self.revision, is_trusted=True)
        return {"kind": self.kind, **pinned, "mode": _SCORING_MODE}

    def _text_model(self, identity: Identity, folder: Path) -> Path | None:
        """Find the text tower's config, if an OpenCLIP model keeps it in a second repository."""
        shape = weights.settings_of(identity, self.path, folder, "open_clip_config.json")
        if not (named := shape.get("model_cfg", {}).get("text_cfg", {}).get("hf_model_name")):
            return None
        try:
            return weights.config_folder(self.text_model or named, folder)
        except UsageError as error:
            raise UsageError(
                f"its text tower is described in a second repository, {named} ({error}); without a"
                " network, copy that one's config.json to a folder, and name it as 'text_model'"
            ) from None

    def input_size(self, identity: Identity, folder: Path) -> int | None:
        return Checkpoint(identity, self.path, folder).input_size()

    def load(self, identity: Identity, folder: Path) -> Model:
        from overread.inference import contrastive as similarity

        location, commit = weights.locate(identity, self.path, folder)
        if identity.get("library") == "open_clip":
            require("open-clip", "open_clip")
            towers = similarity.from_open_clip(location, commit, self._text_model(identity, folder))
            return similarity.ContrastiveScorer(towers)
        return similarity.ContrastiveScorer(
            similarity.from_transformers(location, commit, self.trust_remote_code)
        )
