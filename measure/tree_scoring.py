"""Time prefix-tree scoring against a forward pass for each statement, with all else the same.

Exits with 1 if the tree is less than 30 times as fast, or if a float32 p_true is off by over 1e-4.
"""

import argparse
import statistics
import time
from dataclasses import replace
from itertools import islice

import torch
from PIL import Image

from overread.demo.film_phantom import FilmPhantom, draw_film
from overread.imaging.view import View
from overread.inference.scorer import Scorer
from overread.inference.self_check import load_scorer
from overread.language.wording import load_wording
from overread.models import Question

STATEMENTS = 80
MIN_RATIO = 30
MAX_DIFFERENCE = 1e-4


def questions() -> list[Question]:
    """Make distinct prompts, as the step benchmark words them for a film."""
    wording = load_wording()
    findings, templates = wording.findings, wording.templates
    claims: list[tuple[str, dict[str, str]]] = [("projection", {}), ("overall", {})]
    claims += [("finding", {"finding": finding.words}) for finding in findings.values()]
    claims += [
        ("findings_together", {"first": findings[first].words, "finding": findings[second].words})
        for first, second in wording.together
    ]
    texts = (
        templates[claim].say(words, value, context)
        for claim, context in claims
        for words in templates[claim].wordings
        for value in templates[claim].values[:2]
    )
    return [
        Question(text, wording.preamble(View("film"), None) + text)
        for text in islice(texts, STATEMENTS)
    ]


def timed(scorer: Scorer, picture: Image.Image, asked: list[Question]) -> tuple[float, list[float]]:
    """Time the way from picture and words to p_true, so that preprocessing always counts."""
    start = time.perf_counter()
    answers = scorer.answer([picture], asked)
    return time.perf_counter() - start, [answer.p_true for answer in answers]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--dtype", default="float32")
    options = parser.parse_args()

    # Loading ends with the self-check, which also warms up both paths.
    scorer = load_scorer(options.model, None, options.dtype)
    picture, asked = draw_film(FilmPhantom("PA", cardiomegaly=True), seed=0), questions()
    trees = [timed(replace(scorer, scoring_path="tree"), picture, asked) for _ in range(5)]
    tree_s = statistics.median(seconds for seconds, _ in trees)
    plain_s, expected = timed(replace(scorer, scoring_path="plain"), picture, asked)
    difference = max(abs(a - b) for a, b in zip(trees[0][1], expected, strict=True))

    device = scorer.model.device
    print(f"{options.model}, {options.dtype}, {torch.get_num_threads()} threads, {device}")
    print(f"{len(asked)} statements on one view; the self-check chose '{scorer.scoring_path}'")
    print(f"one forward pass a statement: {plain_s:.2f} s")
    print(f"prefix tree (median of 5):    {tree_s:.2f} s")
    print(f"ratio: {plain_s / tree_s:.1f}")
    print(f"largest difference in p_true: {difference:.1e}")
    is_exact = difference <= MAX_DIFFERENCE or options.dtype != "float32"
    return 0 if is_exact and plain_s / tree_s >= MIN_RATIO else 1


if __name__ == "__main__":
    raise SystemExit(main())
