"""Image embeddings, from a CLIP-style model or a plain vision encoder."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch.nn.functional import adaptive_avg_pool2d
from transformers import AutoImageProcessor, AutoModel

from overread.core.questions import Identity
from overread.imaging.panel import marked_area
from overread.imaging.volume import Array
from overread.inference import weights
from overread.inference.hardware import best_device
from overread.inference.load_errors import load_error
from overread.inference.loading import refuse_partial

# A coarse grid of patch features tells a probe where things lie.
_GRID = 4


def load_embedder(identity: Identity, name: str, folder: Path) -> Callable[[Image.Image], Array]:
    """Load a function from a picture to a unit vector.

    It takes one picture at a time, so that no vector depends on its batch.
    """

    def embed(model: Any, processor: Any, picture: Image.Image) -> Array:
        inputs = processor(images=picture.convert("RGB"), return_tensors="pt").to(model.device)
        output = getattr(model, "get_image_features", model)(**inputs)
        vector = getattr(output, "pooler_output", output).flatten().cpu().double()
        return (vector / vector.norm()).numpy()  # type: ignore[no-any-return]

    return _loaded(embed, identity, name, folder)


def load_patch_encoder(
    identity: Identity, name: str, folder: Path
) -> Callable[[Image.Image], Array]:
    """Load a function from a picture to features of the whole, its mark and a grid's cells."""

    def encode(model: Any, processor: Any, picture: Image.Image) -> Array:
        picture = picture.convert("RGB")
        # The whole picture is resized, since a crop would lose its edges.
        size = (
            processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
        )
        sizing = {"size": {key: size[key] for key in ("height", "width")}, "do_center_crop": False}
        pixels = processor(images=picture, return_tensors="pt", **sizing)["pixel_values"]
        output = getattr(model, "vision_model", model)(pixel_values=pixels.to(model.device))
        tokens = output.last_hidden_state[0].cpu()
        # Any class and register tokens come first.
        side = math.isqrt(len(tokens))
        patches = tokens[-(side**2) :].T.reshape(-1, side, side)
        shares = adaptive_avg_pool2d(torch.from_numpy(marked_area(picture)).float()[None], side)
        marked = (patches * shares).sum((1, 2)) / shares.sum().clamp(min=1e-9)
        whole = tokens[0] if len(tokens) > side**2 else tokens.mean(0)
        grid = adaptive_avg_pool2d(patches, _GRID).flatten(1).T
        # Rounding to half precision keeps stored vectors small, and makes machines mostly agree.
        return torch.cat([whole[None], marked[None], grid]).half().double().numpy()

    return _loaded(encode, identity, name, folder, unused=("pooler.",))


def _loaded(
    function: Callable[[Any, Any, Image.Image], Array],
    identity: Identity,
    name: str,
    folder: Path,
    unused: tuple[str, ...] = (),
) -> Callable[[Image.Image], Array]:
    location, commit = weights.locate(identity, name, folder)
    device = best_device()
    try:
        processor = AutoImageProcessor.from_pretrained(location, revision=commit)
        loaded: Any = AutoModel.from_pretrained(
            location, revision=commit, dtype=torch.float32, output_loading_info=True
        )
        model, report = loaded
        bound = torch.inference_mode()(lambda picture: function(model, processor, picture))
        model.to(device).eval()
        bound(Image.new("L", (512, 512)))
    except Exception as error:  # transformers raises many kinds for a model that it cannot use
        cure = "name a SigLIP, CLIP or DINOv2 model"
        raise load_error(f"the embedder {location}", error, cure) from error
    missing = [key for key in report["missing_keys"] if not key.startswith(unused)]
    refuse_partial(location, model, report | {"missing_keys": missing})
    return bound
