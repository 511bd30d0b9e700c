"""Reading a checkpoint's settings and choosing its precision, without loading torch."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from overread.core.errors import UsageError
from overread.core.questions import Identity
from overread.inference import weights
from overread.inference.own_code import FAMILIES
from overread.language.thoughts import has_thought

_TEMPLATES = ("chat_template.jinja", "chat_template.json", "tokenizer_config.json")
_SETTINGS = (
    "config.json",
    "tokenizer_config.json",
    "preprocessor_config.json",
    "processor_config.json",
)
_USUAL_CLASS = "AutoModelForImageTextToText"
# The model types of the LLaVA repository's own layout, which LLaVA-Med is published in.
_UNCONVERTED = ("llava_mistral", "llava_llama")

# Each layer is named by its last part, and in full as versions of transformers have named it.
_HEADS = ("lm_head", "language_model.lm_head")
_EMBEDDINGS = ("embed_tokens", "model.language_model.embed_tokens", "model.text_model.embed_tokens")
_CPU_INFO, _DEVICES = Path("/proc/cpuinfo"), Path("/dev")
# These device files show a GPU: NVIDIA's, AMD's, or one under WSL.
_GPU_FILES = ("nvidiactl", "kfd", "dxg")


@dataclass(frozen=True)
class Checkpoint:
    identity: Identity
    name: str
    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._settings("config.json")

    @property
    def family(self) -> str | None:
        """Its architecture, if that runs only by its own code, in a process of its own."""
        return next(
            (name for name in self.config.get("architectures") or () if name in FAMILIES), None
        )

    @property
    def own_class(self) -> str | None:
        """The auto class that its own code registers, unless that is the image-text-to-text one."""
        registered = self.config.get("auto_map") or {}
        names = (_USUAL_CLASS, "AutoModelForCausalLM", "AutoModel")
        auto_class = next((name for name in names if name in registered), None)
        return None if auto_class == _USUAL_CLASS else auto_class

    @property
    def may_think(self) -> bool:
        """Whether its chat template or its vocabulary has the marks of a thought."""
        paths = (weights.file_of(self.identity, self.name, self.folder, n) for n in _TEMPLATES)
        return any(has_thought(path.read_text("utf-8", "replace")) for path in paths if path)

    @property
    def _image_processor(self) -> dict[str, Any]:
        settings = self._settings("processor_config.json").get("image_processor")
        return settings or self._settings("preprocessor_config.json")

    @property
    def pixel_limits(self) -> dict[str, int]:
        """The least and most pixels that a processor like Qwen's takes, under either name."""
        settings = self._image_processor
        size = (
            settings["size"]
            if "merge_size" in settings and isinstance(settings.get("size"), dict)
            else {}
        )
        names = {"min_pixels": "shortest_edge", "max_pixels": "longest_edge"}
        limits = {
            name: settings.get(name) or size.get(name) or size.get(edge)
            for name, edge in names.items()
        }
        return {name: count for name, count in limits.items() if count}

    def input_size(self, *, tiling: bool = False) -> int | None:
        """Return the side that pictures are resized to, or None if it varies, as Qwen's does."""
        settings = self._image_processor
        size = settings.get("size")
        if tile := settings.get("max_image_size"):
            size = size if tiling else tile
            return size.get("longest_edge") if isinstance(size, dict) else None
        if settings.get("do_center_crop"):
            size = settings.get("crop_size") or size
        if not isinstance(size, dict):
            return size if isinstance(size, int) else None
        return None if size.get("longest_edge") else size.get("height") or size.get("shortest_edge")

    def has_adapted_head(self, adapter: "Checkpoint") -> bool:
        """Whether the adapter wraps the output layer, itself or through tied embeddings."""
        settings = adapter._settings("adapter_config.json")
        targets = settings.get("target_modules") or ()
        saved = [name.rpartition(".")[2] for name in settings.get("modules_to_save") or ()]

        def adapts(*names: str) -> bool:
            if isinstance(targets, str):
                return names[0] in saved or any(re.fullmatch(targets, name) for name in names)
            return names[0] in saved or any(target.endswith(names[0]) for target in targets)

        follows = settings.get("trainable_token_indices") or (
            settings.get("ensure_weight_tying") and adapts(*_EMBEDDINGS)
        )
        return adapts(*_HEADS) or bool(follows and self.config.get("tie_word_embeddings", True))

    def check_layout(self) -> None:
        if self.config.get("model_type") in _UNCONVERTED:
            raise UsageError(
                f"'{self.name}' is in the LLaVA repository's own layout, which transformers does"
                " not read; name a conversion to LlavaForConditionalGeneration, such as"
                " chaoyinshe/llava-med-v1.5-mistral-7b-hf for LLaVA-Med"
            )

    def check_own_code(self, revision: str | None, *, is_trusted: bool) -> None:
        """Refuse a model's own code, unless it is trusted and pinned to a named commit."""
        commit = self.identity.get("commit")
        is_loose = commit and not re.fullmatch(r"[0-9a-f]{40}", revision or "")
        runs_code = is_trusted and any("auto_map" in self._settings(file) for file in _SETTINGS)
        if (self.family or self.own_class or runs_code) and (is_loose or not is_trusted):
            pinned = f' and revision = "{commit}"' if commit else ""
            raise UsageError(
                f"'{self.name}' brings code of its own; read that, and set trust_remote_code ="
                f" true{pinned}"
            )

    def _settings(self, file: str) -> dict[str, Any]:
        return weights.settings_of(self.identity, self.name, self.folder, file)


def best_dtype() -> str:
    """Choose bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    # Importing torch takes seconds, and a night with nothing new has no other use for it.
    if any((_DEVICES / name).exists() for name in _GPU_FILES):
        import torch

        if torch.cuda.is_available():
            return "bfloat16" if torch.cuda.is_bf16_supported(False) else "float32"
    flags = _CPU_INFO.read_text().split() if _CPU_INFO.exists() else []
    return "bfloat16" if {"avx512_bf16", "amx_bf16"}.intersection(flags) else "float32"
