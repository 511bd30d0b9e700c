"""Reading yes or no from a model's next token, by the fastest path that proves exact."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from overread.errors import OverreadError, one_line
from overread.models import Answer, Question, passes
from overread.models.hardware import best_device
from overread.models.prompts import Pictures, Prompter

PATHS: dict[str, passes.Pass] = {
    "tree": passes.tree,
    "shared_prefix": passes.shared_prefix,
    "plain": passes.plain,
}
# The spread of the differences from a plain pass, as a share of the logits' own, that rounding
# explains. On SmolVLM bfloat16 gives 0.05, and a wrong mask or position 0.4 or more. The largest
# difference would not do: among 49,000 logits, rounding alone takes it to 0.27.
_TOLERANCES = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.15}

log = logging.getLogger(__name__)


@dataclass
class Scorer:
    model: Any
    prompter: Prompter
    scoring_path: str = "tree"

    def __post_init__(self) -> None:
        self._spellings = [self.prompter.spellings(word) for word in ("yes", "no")]

    def answer(self, pictures: Pictures, questions: Sequence[Question]) -> list[Answer]:
        prompts = [question.prompt for question in questions]
        logits = self.logits(self.scoring_path, pictures, prompts)
        yes, no = (logits[:, tokens].logsumexp(-1) for tokens in self._spellings)
        p_true = torch.sigmoid(yes - no)
        mass = (torch.logaddexp(yes, no) - logits.logsumexp(-1)).exp()
        return [Answer(*pair) for pair in zip(p_true.tolist(), mass.tolist(), strict=True)]

    def logits(self, path: str, pictures: Pictures, prompts: Sequence[str]) -> torch.Tensor:
        with torch.inference_mode():
            return PATHS[path](self.model, self.prompter, pictures, prompts).float()


def load_scorer(location: str, commit: str | None, dtype: str, *, tiling: bool = False) -> Scorer:
    log.info("Loading the weights of %s in %s", location, dtype)
    try:
        processor = AutoProcessor.from_pretrained(location, revision=commit)
        loaded: Any = AutoModelForImageTextToText.from_pretrained(
            location, revision=commit, dtype=getattr(torch, dtype), output_loading_info=True
        )
    except Exception as error:  # transformers raises many kinds for a folder that it cannot use
        raise OverreadError(
            f"{location} cannot be loaded ({one_line(error)}); it must be a whole"
            " image-text-to-text model with its processor"
        ) from error
    model, loading = loaded
    if missing := sorted(loading["missing_keys"]):
        # transformers would fill these with random numbers and carry on.
        raise OverreadError(
            f"{location} lacks {len(missing)} weights, such as {missing[0]}; save the whole model"
        )
    if hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = tiling
    scorer = Scorer(model.to(best_device()).eval(), Prompter(processor))
    scorer.scoring_path = fastest_exact_path(scorer)
    return scorer


def fastest_exact_path(scorer: Scorer) -> str:
    """The self-check: try each fast path against plain forward passes."""
    noise = np.random.default_rng(0).integers(0, 256, (16, 16, 3), dtype=np.uint8)
    picture = Image.fromarray(noise).resize((512, 512), Image.Resampling.NEAREST)
    prompts = _probes(getattr(scorer.model.config.get_text_config(), "sliding_window", None) or 0)
    # The last two lie after other branches in the tree, where a wrong mask or position shows.
    expected = scorer.logits("plain", [picture], prompts[-2:])
    tolerance = _TOLERANCES[scorer.model.dtype]
    for path in ("tree", "shared_prefix"):
        try:
            logits = scorer.logits(path, [picture], prompts)[-2:]
        except Exception as error:  # a model that takes no 4-D mask or cache fails in its own way
            log.warning("Scoring by %s does not run on this model: %s", path, one_line(error))
            continue
        difference = float(((logits - expected).std(-1) / expected.std(-1)).max())
        log.info("Scoring by %s differs by %.2g; %.2g is allowed", path, difference, tolerance)
        if difference <= tolerance:
            return path
    return "plain"


def _probes(sliding_window: int) -> list[str]:
    """Branching prompts, of which the last is longer than any sliding window."""
    statements = [
        "A dark shape fills the upper left corner, and nothing else can be seen.",
        "A dark shape fills the lower half.",
        "Many coloured squares lie side by side.",
        "The picture shows a cat.",
        "The picture shows a grid" + " and" * sliding_window + " of colours.",
    ]
    return [f"Is this true? Answer Yes or No.\nStatement: {statement}" for statement in statements]
