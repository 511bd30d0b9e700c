"""Loading with bitsandbytes."""

from typing import Any

import torch
import transformers

from overread.core.errors import require


def quantising(kind: str | None, dtype: torch.dtype) -> dict[str, Any]:
    """Options of `from_pretrained`."""
    if not kind:
        return {}
    require("quantised", "bitsandbytes")
    config = transformers.BitsAndBytesConfig(
        load_in_8bit=kind == "int8",
        load_in_4bit=kind == "nf4",
        # With outliers set apart, a token's rounding would depend on the others in its pass.
        llm_int8_threshold=0.0,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_compute_dtype=dtype,
    )
    return {"quantization_config": config}


def unpack_ragged_layers(model: Any) -> None:
    """On a CPU, hold unpacked each 4-bit layer whose rows are no whole number of blocks.

    The library's AVX-512 kernel gives such rows the wrong scales, and says nothing. SigLIP's
    rows of 4,304 are among them.
    """
    for name, layer in list(model.named_modules()):
        state = getattr(getattr(layer, "weight", None), "quant_state", None)
        if state is None or layer.weight.device.type != "cpu":
            continue
        rows, width = state.shape
        if width % state.blocksize:
            from bitsandbytes.functional import dequantize_4bit

            # As one long row, it is read rightly.
            state.shape = torch.Size((1, rows * width))
            weight = dequantize_4bit(layer.weight.data, state).reshape(rows, width)
            plain = torch.nn.Linear(width, rows, bias=False, device="meta")
            plain.weight, plain.bias = torch.nn.Parameter(weight.to(model.dtype), False), layer.bias
            model.set_submodule(name, plain)
