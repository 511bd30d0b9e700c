"""Image embeddings, from a CLIP-style model or a plain vision encoder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from overread.core.errors import OverreadError, one_line
from overread.core.questions import Identity
from overread.imaging.volume import Array
from overread.inference import weights
from overread.inference.hardware import best_device


def load_embedder(identity: Identity, name: str, folder: Path) -> Callable[[Image.Image], Array]:
    """A function from a picture to a unit vector. One at a time, so a batch changes no vector."""
    location, commit = weights.locate(identity, name, folder)

    def embed(picture: Image.Image) -> Array:
        inputs = processor(images=picture.convert("RGB"), return_tensors="pt").to(model.device)
        with torch.inference_mode():
            output = getattr(model, "get_image_features", model)(**inputs)
        vector = getattr(output, "pooler_output", output).flatten().double()
        return (vector / vector.norm()).cpu().numpy()  # type: ignore[no-any-return]

    try:
        processor = AutoImageProcessor.from_pretrained(location, revision=commit)
        model: Any = AutoModel.from_pretrained(location, revision=commit, dtype=torch.float32)
        model.to(best_device()).eval()
        embed(Image.new("L", (512, 512)))
    except Exception as error:  # transformers raises many kinds for a model that it cannot use
        raise OverreadError(
            f"the embedder {location} cannot be used ({one_line(error)}); name a SigLIP, CLIP or"
            " DINOv2 model"
        ) from error
    return embed
