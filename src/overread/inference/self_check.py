"""Checking which shortcuts give a loaded model's own logits, before they are used."""

import logging
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from overread.core.errors import OverreadError, one_line
from overread.inference.feature_cache import FeatureCache, encoder_digest
from overread.inference.kv_cache import fill, forget_positions, on_device, rope_delta
from overread.inference.loading import LoadOptions, load_model
from overread.inference.scorer import Scorer
from overread.inference.tokenisation import ChatTokeniser
from overread.inference.tree_batch import sliding_window
from overread.store import Store
from overread.store.features import FeatureStore

# Rounding explains differences from a plain pass up to this share of the logits' standard
# deviation. On SmolVLM, bfloat16 gives 0.05, and a wrong mask or position 0.4 or more. The largest
# difference would not do: among 49,000 logits, rounding alone takes it to 0.27.
_TOLERANCES = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.15}

log = logging.getLogger(__name__)


def load_scorer(location: str, commit: str | None, dtype: str, *, tiling: bool = False) -> Scorer:
    model, processor = load_model(LoadOptions(location, commit, dtype, tiling=tiling))
    return self_check(Scorer(model, ChatTokeniser(processor)))


def self_check(scorer: Scorer) -> Scorer:
    scorer.scoring_path = fastest_exact_path(scorer)
    # Without the whole vocabulary's logits, one question has to show whether it thinks first.
    if not (scorer.has_mass or scorer.replies):
        logits = scorer.logits(scorer.scoring_path, _pictures(scorer.prompter, 0), _probes(0)[:1])
        scorer.has_mass = any(scorer.thinking.starts(logits))
    if scorer.methods and scorer.scoring_path != "tree":
        raise OverreadError(
            f"it fails the self-check of the tree, which '{min(scorer.methods)}' is built on;"
            " remove that from 'decodings'"
        )
    if scorer.scoring_path == "tree" and scorer.views > 1 and not _takes_batches(scorer):
        log.warning("This model takes its pictures one view at a time")
        scorer.views = 1
    return scorer


def fastest_exact_path(scorer: Scorer) -> str:
    """Try each fast path against plain forward passes."""
    pictures, window = _pictures(scorer.prompter, 0), sliding_window(scorer.model)
    prompts = _probes(window if window < scorer.context else 0)
    try:
        # The last two lie after other branches in the tree, where a wrong mask or position shows.
        expected = scorer.logits("plain", pictures, prompts[-2:])
    except Exception as error:  # a template or a processor fails in its own way
        raise OverreadError(
            f"it cannot answer a first question ({one_line(error)}); check that its processor and"
            " chat template are its own, and that it takes a 'system' message if one is set"
        ) from error
    for path in ("tree", "shared_prefix"):
        try:
            _check_structure(scorer, path, pictures)
            logits = scorer.logits(path, pictures, prompts)[-2:]
        except Exception as error:  # a model that takes no 4-D mask or cache fails in its own way
            log.warning("Scoring by %s does not run on this model: %s", path, one_line(error))
            continue
        if agree(scorer.model, f"Scoring by {path}", logits, expected):
            return path
    return "plain"


def _check_structure(scorer: Scorer, path: str, pictures: list[Image.Image]) -> None:
    """Check the mask and positions exactly. In half precision a fault can pass for rounding."""
    view = scorer.prompter.tokenise(pictures, _probes(0))
    layout = AttentionLayout.of(scorer.model, view.inputs)
    if not layout.is_causal(view.start):
        raise NotImplementedError("the start of its prompt sees the end")
    if path == "tree" and not layout.counts_up(view.start, view.start + rope_delta(scorer.model)):
        raise NotImplementedError("it has positions of its own")


def _takes_batches(scorer: Scorer) -> bool:
    views = [
        scorer.prompter.tokenise(_pictures(scorer.prompter, seed), _probes(0)) for seed in (0, 1)
    ]
    try:
        with torch.no_grad():
            together, alone = (fill(scorer.model, batch)[-1] for batch in (views, views[1:]))
    except Exception:  # a processor's outputs need not be fit to stack
        return False
    actual, expected = (prefix.layers[-1][1].flatten().float() for prefix in (together, alone))
    return together.position == alone.position and agree(scorer.model, "A batch", actual, expected)


def feature_cache(
    model: Any, prompter: ChatTokeniser, store: Store, max_gb: float
) -> FeatureCache | None:
    """Open a model's feature cache, or return None unless cached features give what pixels do."""
    if not (max_gb and _pictures(prompter, 0)):
        return None
    trial = FeatureCache(model.device, memory_bytes=torch.inf)

    def prefix(seed: int, with_pixels: bool) -> torch.Tensor:
        view = prompter.tokenise(_pictures(prompter, seed), _probes(0), with_pixels=with_pixels)
        (filled,) = fill(model, [view._replace(entry=trial.entry(""))])
        return filled.layers[-1][1].flatten().float()

    try:
        with torch.no_grad():
            expected, actual = prefix(0, True), prefix(1, False)
        encoder = agree(model, "A cached picture", actual, expected) and encoder_digest(
            model, prompter.processor, prompter.template_options
        )
    except Exception as error:  # a family that takes no features fails in its own way
        log.info("This model's vision features cannot be cached: %s", one_line(error))
        return None
    return FeatureCache(model.device, FeatureStore(store, encoder, max_gb)) if encoder else None


def agree(model: Any, name: str, actual: torch.Tensor, expected: torch.Tensor) -> bool:
    # Quantised layers round as coarsely as bfloat16, whatever the precision around them.
    is_quantised = getattr(model, "is_quantized", False)
    tolerance = _TOLERANCES[torch.bfloat16 if is_quantised else model.dtype]
    difference = float(((actual - expected).std(-1) / expected.std(-1)).max())
    log.info("%s differs by %.2g; %.2g is allowed", name, difference, tolerance)
    return difference <= tolerance


def _pictures(prompter: ChatTokeniser, seed: int) -> list[Image.Image]:
    if prompter.tokenizer is prompter.processor:
        return []
    noise = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), dtype=np.uint8)
    return [Image.fromarray(noise).resize((512, 512), Image.Resampling.NEAREST)]


def _probes(window: int) -> list[str]:
    """Write branching prompts, of which the last is longer than any sliding window."""
    statements = [
        "A dark shape fills the upper left corner, and nothing else can be seen.",
        "A dark shape fills the lower half.",
        "Many coloured squares lie side by side.",
        "The picture shows a cat.",
        "The picture shows a grid" + " and" * window + " of colours.",
    ]
    return [f"Is this true? Answer Yes or No.\nStatement: {statement}" for statement in statements]


@dataclass(frozen=True)
class AttentionLayout:
    """The mask and positions that a model gives its own tokens, which no precision blurs."""

    # There is a row for each axis. Qwen's pictures have several.
    positions: torch.Tensor
    # Whether each token is seen by one that comes before it.
    is_seen_early: torch.Tensor

    @classmethod
    def of(cls, model: Any, inputs: Any) -> Self:
        """Record what the language model is given in a plain forward pass."""
        given: dict[str, Any] = {}
        forget_positions(model)
        hook = model.get_decoder().register_forward_pre_hook(
            lambda _, __, options: given.update(options), with_kwargs=True
        )
        with hook, torch.no_grad():
            model(**on_device(inputs, model), use_cache=False, logits_to_keep=1)
        length = inputs["input_ids"].shape[1]
        positions, masks = given.get("position_ids"), given.get("attention_mask")
        is_seen_early = torch.zeros(length, dtype=torch.bool)
        for mask in masks.values() if isinstance(masks, dict) else [masks]:
            # Any other mask only marks padding.
            if torch.is_tensor(mask) and mask.ndim == 4:
                sees = mask == 0 if mask.is_floating_point() else mask.bool()
                is_seen_early |= sees.triu(1).flatten(0, 2).any(0).cpu()
        positions = torch.arange(length) if positions is None else positions.cpu()
        return cls(positions.reshape(-1, length), is_seen_early)

    def is_causal(self, start: int) -> bool:
        """Whether no token from `start` on is seen by an earlier one."""
        return not self.is_seen_early[start:].any()

    def counts_up(self, start: int, position: int) -> bool:
        """Whether the tokens from `start` on take consecutive positions, from this one."""
        positions = self.positions[:, start:]
        return bool((positions == position + torch.arange(positions.shape[1])).all())
