"""Matrix products by oneDNN, in the same precision. torch's default, MKL, is slow on AMD."""

import ctypes
import platform
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from overread.inference.hardware import host_memory_bytes

_ATTENTION = "onednn"
# Below these sizes, a call to oneDNN costs more than it saves.
_MIN_WEIGHTS, _MIN_TOKENS = 2**16, 256
# A packed weight is a second copy, so only a model under this share of the memory gets them.
_PACKED_SHARE = 1 / 6
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def has_onednn(dtype: torch.dtype) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if not (is_x86 and torch.backends.mkldnn.is_available()):
        return False
    is_native = dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return bool(dtype == torch.float32 or is_native)


def use_onednn(model: Any) -> None:
    """Switch a model to oneDNN if it lies wholly on an x86 CPU."""
    if not (has_onednn(model.dtype) and all(weight.is_cpu for weight in model.parameters())):
        return
    _reuse_memory()
    packs = model.get_memory_footprint() < _PACKED_SHARE * host_memory_bytes()
    for module in model.modules():
        if type(module) is torch.nn.Linear and module.weight.numel() >= _MIN_WEIGHTS:
            module.__class__ = OneDnnLinear
            vars(module)["packs"] = packs
    tower = getattr(model.config, "vision_config", None)
    if tower and tower._attn_implementation == "sdpa":
        model.set_attn_implementation({"vision_config": _ATTENTION})


def _reuse_memory() -> None:
    """Stop glibc from returning each large tensor to the system, which makes the next one slow."""
    if platform.libc_ver()[0] == "glibc":
        for setting, size in ((_M_TRIM_THRESHOLD, 2**28), (_M_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(setting, size)


class OneDnnLinear(torch.nn.Linear):
    packs = False
    # This holds the state of the weight when it was packed, and its copy in the kernel's layout.
    _packed: tuple[object, torch.Tensor] | None = None

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weight: torch.Tensor = self.weight
        if not _is_inference(input, weight):
            return super().forward(input)
        if self.packs:
            state = (weight.data_ptr(), weight._version)
            if self._packed is None or self._packed[0] != state:
                self._packed = state, torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 256)
            weight = self._packed[1]
        return product(input, weight, self.bias)


def _attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any
) -> Any:
    """Compute attention one head at a time, so that its scores stay in the CPU's cache."""
    is_causal = options.get("is_causal", getattr(module, "is_causal", True)) is not False
    is_plain = attention_mask is None and not is_causal and options.get("position_bias") is None
    is_long = query.shape == key.shape and query.shape[2] >= _MIN_TOKENS
    if not (is_plain and is_long and _is_inference(query, key, value)):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scaled = query * (options.get("scaling") or query.shape[-1] ** -0.5)
    output = torch.empty_like(query.transpose(1, 2), memory_format=torch.contiguous_format)
    for row, heads in enumerate(zip(scaled, key, value.transpose(2, 3), strict=True)):
        for at, (queries, keys, values) in enumerate(zip(*heads, strict=True)):
            scores = product(queries.contiguous(), keys.contiguous())
            output[row, :, at] = product(torch.softmax(scores, -1, out=scores), values.contiguous())
    return output, None


def _is_inference(*tensors: torch.Tensor) -> bool:
    """Whether oneDNN's kernels fit these tensors: they have no gradient and no mixed precision."""
    needs_gradient = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    return not needs_gradient and all(
        tensor.is_cpu and tensor.dtype == tensors[0].dtype for tensor in tensors
    )


def product(rows: torch.Tensor, weight: torch.Tensor, bias: Any = None) -> torch.Tensor:
    output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return output


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
