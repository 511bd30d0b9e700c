"""Where a model runs, and in what precision."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def best_dtype() -> str:
    """bfloat16 where the hardware has instructions for it. Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        is_native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bfloat16" if is_native else "float32"
