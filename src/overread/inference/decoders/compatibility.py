"""Whether a model can take a decoder, told from its config file alone."""

from collections.abc import Mapping
from typing import Any

from overread.core.errors import UsageError
from overread.inference.decoders import Decoder

# Those whose visual tokens are known to lie in reading order, tile by tile.
FAMILIES = (
    *("idefics3", "smolvlm", "llava", "gemma3", "internvl"),
    *("qwen2_vl", "qwen2_5_vl", "qwen3_vl"),
)


def check_support(config: Any, decoders: Mapping[str, Decoder]) -> None:
    text = config.get_text_config()
    kinds = set(getattr(text, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    for name, method in decoders.items():
        cure = f"remove '{name}' from 'decodings'"
        if kinds:
            raise UsageError(f"its {min(kinds)} layers take no attention mask; {cure}")
        if method.region_kind and config.model_type not in FAMILIES:
            raise UsageError(
                f"a region cannot be mapped to the tokens of a {config.model_type} model, only of"
                f" {', '.join(FAMILIES)}; {cure}"
            )
        method.check(config)
