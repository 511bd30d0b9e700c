"""Putting a PEFT adapter on a model: all of it, or not at all."""

import re
from typing import Any

import peft
from peft.tuners.tuners_utils import check_target_module_exists
from peft.utils.other import get_pattern_key
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightRenaming, apply_renamings

from overread.core.errors import OverreadError, UsageError, one_line

_PREFIX = "base_model.model."
_CURE = "name as 'path' the model that it was trained on, or save the whole adapter again"


def adapt(model: Any, location: str, commit: str | None) -> Any:
    """Apply an adapter. Raise UsageError if one of its weights is missing or left over."""
    try:
        config = peft.PeftConfig.from_pretrained(location, revision=commit)
        source: dict[str, Any] = {"revision": commit, "torch_device": "cpu"}
        keys = peft.load_peft_weights(location, "cpu", revision=commit)
        if names := _new_names(model, config, [key.removeprefix(_PREFIX) for key in keys]):
            source["key_mapping"] = {".+": lambda match: names.get(match[0], match[0])}
        # By default PEFT only warns, and the model would be scored without some of its training.
        return peft.PeftModel.from_pretrained(
            model, location, config=config, strict_adapter_check="error", **source
        )
    except Exception as error:  # PEFT raises many kinds
        causes = []
        for kind, listed in re.findall(r"(missing|unexpected) adapter keys: \[(.*?)]", str(error)):
            weights = re.findall(f"'(?:{_PREFIX})?(.*?)'", listed)
            state = "are missing" if kind == "missing" else "have no place"
            causes.append(f"{len(weights)} of its weights {state}, such as {weights[0]}")
        cause = "; ".join(causes) or one_line(error)
        raise (UsageError if causes else OverreadError)(
            f"the adapter {location} does not fit ({cause}); {_CURE}"
        ) from error


def _new_names(model: Any, config: Any, keys: list[str]) -> dict[str, str]:
    """Map the keys of an adapter that was saved before transformers moved the family's modules.

    PEFT renames only some families' keys, and never the modules that `config` names, so those
    are changed here. It is empty if nothing has moved, or if more than the names has changed.
    """
    renamings = get_model_conversion_mapping(model, add_legacy=False)
    forward = [renaming for renaming in renamings if isinstance(renaming, WeightRenaming)]
    layers = {name.rpartition(".")[0] for name in model.state_dict()}

    def layer_of(key: str) -> str:
        while key and key not in layers:
            key = key.rpartition(".")[0]
        return key

    names = {key: apply_renamings(key, forward) for key in keys if not layer_of(key)}
    if not (names and all(map(layer_of, names.values()))):
        return {}
    # A layer with no weights in the file must still be targeted, so that PEFT reports them missing.
    backward: list[Any] = [renaming.reverse_transform() for renaming in reversed(forward)]
    old_names = {layer: apply_renamings(layer, backward) for layer in sorted(layers)}
    for key in keys:
        layer = layer_of(new := names.get(key, key))
        old_names[layer] = key.removesuffix(new.removeprefix(layer))
    if config.target_modules != "all-linear":
        targets = (new for new, old in old_names.items() if check_target_module_exists(config, old))
        config.target_modules = "|".join(map(re.escape, targets))
        config.exclude_modules = config.layers_to_transform = config.layers_pattern = None
    config.modules_to_save = [
        apply_renamings(module, forward) for module in config.modules_to_save or ()
    ]
    for field in ("rank_pattern", "alpha_pattern"):
        if values := getattr(config, field, None):
            patterns = {new: get_pattern_key(values, old) for new, old in old_names.items()}
            setattr(config, field, {new: values[p] for new, p in patterns.items() if p in values})
    return names
