"""The `transformers` kind: an image-text-to-text model from the Hub or a folder."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import StrictBool

from overread.errors import UsageError, one_line, require
from overread.hashing import digest, file_digest
from overread.models import Backend, Identity, Model

if TYPE_CHECKING:
    from overread.store import Store

# Raise it when a change alters the p_true that a request gets.
_SCORING_MODE = "forced-choice-1"
_MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja", ".txt", ".model", ".tiktoken")
_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")


class HuggingFace(Backend):
    path: str
    revision: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    tiling: StrictBool = False

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        require("scoring", "torch", "transformers")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        local = self._local(folder)
        if local is None:
            weights = {"repository": self.path, "commit": self._hub_commit()}
        else:
            weights = {"files": _folder_digest(local, store)}
        from overread.models.hardware import best_dtype

        dtype = best_dtype() if self.dtype == "auto" else self.dtype
        return {
            "kind": self.kind,
            **weights,
            "dtype": dtype,
            "tiling": self.tiling,
            "mode": _SCORING_MODE,
        }

    def load(self, identity: Identity, folder: Path) -> Model:
        from overread.models.forced_choice import load_scorer

        location = identity.get("repository") or str(self._local(folder))
        return load_scorer(location, identity.get("commit"), identity["dtype"], tiling=self.tiling)

    def _local(self, folder: Path) -> Path | None:
        path = folder / Path(self.path).expanduser()
        if path.is_dir():
            if self.revision:
                raise UsageError(f"{path} is a folder, which has no revisions; remove 'revision'")
            for choices in (("config.json",), _PROCESSOR_FILES):
                if not any((path / name).is_file() for name in choices):
                    raise UsageError(
                        f"{path} has no {choices[0]}; save the model and its processor there with"
                        " save_pretrained"
                    )
            return path
        if self.path.startswith(("/", ".", "~")) or self.path.count("/") > 1 or path.exists():
            raise UsageError(f"{path} is not a folder; set 'path' to a model's folder or Hub name")
        return None

    def _hub_commit(self) -> str:
        """The commit that the name points to now; without a network, the one last downloaded."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils import disable_progress_bars, logging

        disable_progress_bars()
        logging.set_verbosity_error()
        try:
            commit = Path(
                hf_hub_download(self.path, "config.json", revision=self.revision)
            ).parent.name
        except Exception as error:  # the client raises several families, by version and transport
            raise UsageError(
                f"unknown model '{self.path}': not a folder, and the Hub did not give it"
                f" ({one_line(error)[:100]}); check the name and the network, and set HF_TOKEN"
                " if it is gated"
            ) from None
        for name in _PROCESSOR_FILES:
            try:
                hf_hub_download(self.path, name, revision=commit)
            except Exception:  # absent; the other name may be there
                continue
            return commit
        raise UsageError(f"'{self.path}' has no image processor; name a vision-language model")


def _folder_digest(folder: Path, store: "Store") -> str:
    """A hash of the weights, configs and tokenizer. It is remembered while they are untouched."""
    paths = sorted(
        path for path in folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file()
    )
    stats = [(str(path), path.stat()) for path in paths]
    key = (
        f"weights/{digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])}"
    )
    known = store.blobs.get(key)
    if known is None:
        known = digest({path.name: file_digest(path) for path in paths}).encode()
        store.blobs.put(key, known)
    return known.decode()
