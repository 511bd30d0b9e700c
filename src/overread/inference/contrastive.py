"""Judging a statement by whether the picture lies nearer to it than to its twin."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from overread.core.answers import Answer
from overread.core.errors import OverreadError
from overread.core.questions import Question
from overread.inference.hardware import best_device
from overread.inference.load_errors import load_error
from overread.inference.loading import refuse_partial

_CACHED_CAPTIONS = 8192


class DualEncoder(NamedTuple):
    image: Callable[[list[Image.Image]], torch.Tensor]
    # This gives None for a caption that is too long.
    text: Callable[[str], torch.Tensor | None]
    scale: float


class ContrastiveScorer:
    scoring_path = "contrastive"

    def __init__(self, towers: DualEncoder) -> None:
        self._towers = towers
        # The same few captions come back on every view.
        self._caption = lru_cache(_CACHED_CAPTIONS)(towers.text)

    @torch.no_grad()
    def answer(
        self, pictures: Sequence[Image.Image], questions: Sequence[Question]
    ) -> list[Answer]:
        slices = _unit(self._towers.image([picture.convert("RGB") for picture in pictures]))
        view = _unit(slices.mean(0))
        return [self._choose(view, question) for question in questions]

    def _choose(self, view: torch.Tensor, question: Question) -> Answer:
        assert question.captions, "a contrastive model is always given captions"
        statement, twin = map(self._caption, question.captions)
        if statement is None or twin is None:
            return Answer(text="the statement is longer than the model reads", status="too_long")
        return Answer(
            float(torch.sigmoid(self._towers.scale * view @ (_unit(statement) - _unit(twin))))
        )


def from_transformers(location: str, commit: str | None, trust_remote_code: bool) -> DualEncoder:
    source: dict[str, Any] = {"revision": commit or "main", "trust_remote_code": trust_remote_code}
    device = best_device()
    try:
        processor = AutoProcessor.from_pretrained(location, **source)
        loaded: Any = AutoModel.from_pretrained(
            location, dtype=torch.float32, output_loading_info=True, **source
        )
        model = loaded[0].to(device).eval()
        scale = float(model.logit_scale.detach().exp())
        length = model.config.text_config.max_position_embeddings
    except Exception as error:  # transformers raises many kinds for a model that it cannot use
        raise _unusable(location, error) from error
    refuse_partial(location, *loaded)

    def image(pictures: list[Image.Image]) -> torch.Tensor:
        inputs = processor(images=pictures, return_tensors="pt").to(model.device)
        return _pooled(model.get_image_features(**inputs))

    def text(caption: str) -> torch.Tensor | None:
        # SigLIP reads its last position, and was trained with every caption padded in full.
        inputs = processor.tokenizer(
            [caption], padding="max_length", max_length=length, return_tensors="pt"
        )
        if inputs["input_ids"].shape[1] > length:
            return None
        return _pooled(model.get_text_features(**inputs.to(model.device)))[0]

    return DualEncoder(image, text, scale)


def from_open_clip(
    location: str, commit: str | None, text_model: Path | None = None
) -> DualEncoder:
    """Load an OpenCLIP model. `text_model` holds the config of its text tower, and no weights."""
    import open_clip

    device = best_device()
    try:
        home = _snapshot(location, commit) if commit else Path(location)
        name, changes = f"local-dir:{home}", {}
        if text_model:
            shape = json.loads((home / "open_clip_config.json").read_bytes())["model_cfg"]
            text_tower = {"hf_model_name": str(text_model), "hf_model_pretrained": False}
            changes["text_cfg"] = shape["text_cfg"] | text_tower
        model, preprocess = open_clip.create_model_from_pretrained(name, device=device, **changes)
        tokenizer = open_clip.get_tokenizer(name)
    except Exception as error:  # as many kinds as transformers
        raise _unusable(location, error) from error
    model.eval()

    def image(pictures: list[Image.Image]) -> torch.Tensor:
        return _pooled(model.encode_image(torch.stack(list(map(preprocess, pictures))).to(device)))

    def text(caption: str) -> torch.Tensor | None:
        tokens = tokenizer([caption])
        # The tokenizer truncates in silence, so a caption fits if more room changes nothing.
        roomy = tokenizer([caption], context_length=tokens.shape[1] + 1)
        if not torch.equal(roomy[:, :-1], tokens):
            return None
        return _pooled(model.encode_text(tokens.to(device)))[0]

    return DualEncoder(image, text, float(model.logit_scale.detach().exp()))


def _snapshot(repository: str, commit: str) -> Path:
    """Download a repository at one commit, which OpenCLIP's own download cannot do."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def fetch(name: str) -> bool:
        try:
            return bool(hf_hub_download(repository, name, revision=commit))
        except EntryNotFoundError:
            return False

    fetch("open_clip_model.safetensors") or fetch("open_clip_pytorch_model.bin")
    for name in ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.txt"):
        fetch(name)
    return Path(hf_hub_download(repository, "open_clip_config.json", revision=commit)).parent


def _pooled(output: Any) -> torch.Tensor:
    vectors: torch.Tensor = getattr(output, "pooler_output", output)
    return vectors.cpu().double()


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(vectors, dim=-1)


def _unusable(location: str, error: Exception) -> OverreadError:
    return load_error(location, error, "name a CLIP, SigLIP or OpenCLIP model")
