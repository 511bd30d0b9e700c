"""Time the tree against plain passes on a GPU, with a random model of MedGemma-4B's shape.

Usage: python -m measure.gpu. It needs no network, and starts no new trial after seven minutes.
`--tiny` tries the script itself on any machine. Exits with 1 if the two ways disagree, or if the
scorer does not recover from running out of memory.
"""

import argparse
import time
from dataclasses import replace

import torch
import transformers as tf

from measure.tree_scoring import questions
from overread.inference.hardware import best_device, release_memory
from overread.inference.scorer import Scorer
from overread.inference.self_check import agree, self_check
from overread.inference.tokenisation import ChatTokeniser
from overread.models import Batch
from tests.models import families
from tests.models.views import noise

BUDGET_S, STATEMENTS, MAX_BATCH = 420, 20, 64
VISION = {
    **{"hidden_size": 1152, "intermediate_size": 4304, "num_hidden_layers": 27},
    **{"num_attention_heads": 16, "image_size": 896, "patch_size": 14, "vision_use_head": False},
}
TEXT = {
    **{"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34, "head_dim": 256},
    **{"num_attention_heads": 8, "num_key_value_heads": 4, "sliding_window": 1024},
    "vocab_size": 262208,
}


def build(is_tiny: bool) -> Scorer:
    """Build the model. It has nearly a token a letter, so its prompts are unusually long."""
    processor, config = families.gemma3()
    if not is_tiny:
        images = tf.Gemma3ImageProcessorPil(size={"height": 896, "width": 896})
        processor = tf.Gemma3Processor(images, processor.tokenizer, processor.chat_template, 256)
        names = ("image_token_index", "boi_token_index", "eoi_token_index")
        ids = {name: getattr(config, name) for name in names}
        config = tf.Gemma3Config(text_config=TEXT, vision_config=VISION, **ids)
    torch.manual_seed(0)
    with torch.device(best_device()):
        model = tf.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).eval()
    # It starts at zero, and the picture would then not matter.
    torch.nn.init.normal_(model.model.multi_modal_projector.mm_input_projection_weight, std=0.02)
    return self_check(Scorer(model, ChatTokeniser(processor)))


def views(count: int) -> list[Batch]:
    asked = questions()[:STATEMENTS]
    return [Batch([noise(seed).resize((896, 896))], asked) for seed in range(count)]


def timed(scorer: Scorer, batches: list[Batch]) -> float:
    """Return the seconds that a view takes. Reading a verdict waits for the GPU."""
    start = time.perf_counter()
    for answers in scorer.answer_all(batches):
        if isinstance(answers, Exception):
            raise answers
    return (time.perf_counter() - start) / len(batches)


def fitting_batch(scorer: Scorer) -> tuple[int, int]:
    """Return how many views fit in half the free memory, and one view's bytes."""
    release_memory()
    torch.cuda.reset_peak_memory_stats()
    idle, (free, _) = torch.cuda.memory_allocated(), torch.cuda.mem_get_info()
    timed(replace(scorer, batch_size=1), views(1))
    view_bytes = torch.cuda.max_memory_allocated() - idle
    return max(1, min(MAX_BATCH, free // 2 // view_bytes)), view_bytes


def recovers(scorer: Scorer, view_bytes: int) -> bool:
    """Check that a batch of many views is halved and answered, with room for only a few."""
    release_memory()
    room = torch.cuda.memory_reserved() + 3 * view_bytes
    torch.cuda.set_per_process_memory_fraction(min(1.0, room / torch.cuda.mem_get_info()[1]))
    timed(squeezed := replace(scorer, batch_size=32), views(32))
    print(f"Short of memory, it went on with {squeezed.views} views in a batch.")
    return squeezed.views < 32


def main(is_tiny: bool) -> int:
    start, on_gpu = time.perf_counter(), torch.cuda.is_available()
    if not (on_gpu or is_tiny):
        raise SystemExit("No GPU is visible; add --tiny to try the script without one.")
    scorer, ((pictures, asked),) = build(is_tiny), views(1)
    device = torch.cuda.get_device_name() if on_gpu else "the CPU"
    print(f"{scorer.model.num_parameters():,} weights on {device}; path: {scorer.scoring_path}")
    prompts = [question.prompt for question in asked]
    tree, plain = (scorer.logits(path, pictures, prompts) for path in ("tree", "plain"))
    is_right = agree(scorer.model, "The tree", tree, plain)
    print(f"Logits differ by {((tree - plain).std(-1) / plain.std(-1)).max():.3f} of their spread.")
    slow = timed(replace(scorer, scoring_path="plain"), views(2))
    print(f"Plain passes: {slow:.3f} s a view of {STATEMENTS} statements")
    most, view_bytes = fitting_batch(scorer) if on_gpu else (2, 0)
    for size in sorted({1, min(8, most), most}):
        if time.perf_counter() - start < BUDGET_S:
            fast = timed(replace(scorer, batch_size=size), views(max(8, 2 * size)))
            print(
                f"The tree, {size} views in a batch: {fast:.3f} s, {slow / fast:.1f} times as fast"
            )
    return int(not (is_right and (not on_gpu or recovers(scorer, view_bytes))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tiny", action="store_true")
    raise SystemExit(main(parser.parse_args().tiny))
