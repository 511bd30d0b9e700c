"""Measure CAST and its baselines with SmolVLM and SAM.

`objects` asks whether the chosen region covers the one object that decides the answer.
`selection` times the choice of regions against 33 plain passes a question, and exits with 1 if it
is less than 5 times as fast or picks other regions.
`latency` gives each decoder's time as a multiple of greedy's.
"""

import argparse
import random
import time
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw

from overread.config.regions import RegionSettings
from overread.core.registry import DECODERS
from overread.demo.film_phantom import FilmPhantom, draw_film
from overread.inference import region_proposals
from overread.inference.decoders import parse_decoder
from overread.inference.decoders.cast.region_selection import select
from overread.inference.decoders.context import DecoderContext, DecoderInput
from overread.inference.generation import end_tokens
from overread.inference.kv_cache import PrefixCache
from overread.inference.scorer import Scorer
from overread.inference.self_check import load_scorer
from overread.modalities.picture.modality import fit_film
from overread.models import GenerationParams, Question, Region
from tests.inference.decoders.naive import choose_region
from tests.support import SMOL

QUESTIONS = [
    f"{question} Answer in a few words."
    for question in (
        "What kind of image is this?",
        "Which part of the body is shown?",
        "Is the heart enlarged?",
        "Is there a pleural effusion?",
        "Are the lungs clear?",
        "Where is the abnormality?",
        "Which organ lies in the middle?",
        "Is there a pneumothorax?",
        "What colour are the lungs?",
        "Can the ribs be seen?",
    )
]
COLOURS = ("red", "green", "blue", "yellow", "purple", "orange")
MIN_RATIO = 5


@cache
def smol() -> Scorer:
    return load_scorer(SMOL, None, "float32")


def chosen(picture: Image.Image, prompts: list[str], regions: list[Region]) -> list[int]:
    scorer = smol()
    view = scorer.prompter.tokenise([picture], prompts)
    ends = end_tokens(scorer.model, scorer.prompter.tokenizer)
    scene = DecoderContext(scorer.model, scorer.prompter, [picture], view, ends, PrefixCache(), 512)
    asks = [DecoderInput(ending, None, regions=regions) for ending in view.endings]
    return [regions.index(region) for region, _ in select(scene, parse_decoder("cast", {}), asks)]


def trial(seed: int) -> tuple[Image.Image, np.ndarray]:
    """Draw a disc among four squares. All are coloured, so only the question singles it out."""
    draws = random.Random(seed)
    picture, disc = Image.new("RGB", (512, 512), "white"), Image.new("1", (512, 512))
    cells, colours = draws.sample(range(9), 5), draws.sample(COLOURS, 5)
    for number, (cell, colour) in enumerate(zip(cells, colours, strict=True)):
        left, top = (170 * at + draws.randint(10, 40) for at in divmod(cell, 3))
        corners = (left, top, left + 120, top + 120)
        if number:
            ImageDraw.Draw(picture).rectangle(corners, colour)
        else:
            ImageDraw.Draw(picture).ellipse(corners, colour)
            ImageDraw.Draw(disc).ellipse(corners, 1)
    return picture, np.array(disc, bool)


def objects(trials: int) -> bool:
    sam = region_proposals.load_sam(RegionSettings().segmenter, None, points_per_side=8)
    hits, chances, counts = [], [], []
    for seed in range(trials):
        picture, disc = trial(seed)
        masks = [proposal.mask for proposal in region_proposals.propose(picture, sam, 16)]
        covers = [(mask & disc).sum() > disc.sum() / 2 for mask in masks]
        (best,) = chosen(picture, ["What colour is the circle?"], list(map(Region.of, masks)))
        hits.append(covers[best])
        chances.append(np.mean(covers))
        counts.append(len(masks))
    print(f"The chosen region covers the disc in {sum(hits)} of {len(hits)} trials.")
    print(f"A random one of {np.mean(counts):.1f} proposals would in {sum(chances):.1f}.")
    return bool(sum(hits) > max(len(hits) / 2, 2 * sum(chances)))


def film() -> tuple[Image.Image, list[Region]]:
    """Return a film with 16 regions, which come from superpixels."""
    picture = fit_film(draw_film(FilmPhantom("PA", cardiomegaly=True), seed=0))
    return picture, [
        Region.of(proposal.mask) for proposal in region_proposals.propose(picture, lambda _: [], 16)
    ]


def selection(checked: int) -> bool:
    picture, regions = film()
    smol()
    start = time.perf_counter()
    ours = chosen(picture, QUESTIONS, regions)
    middle, masks = time.perf_counter(), [region.mask for region in regions]
    plain = [choose_region(smol(), picture, prompt, masks) for prompt in QUESTIONS[:checked]]
    fast, slow = middle - start, (time.perf_counter() - middle) * len(QUESTIONS) / len(plain)
    print(f"{len(QUESTIONS)} questions, {len(regions)} regions: {fast:.1f} s against {slow:.1f} s,")
    print(f"{slow / fast:.1f} times as fast; regions {ours} and {plain}")
    return ours[:checked] == plain and slow / fast >= MIN_RATIO


def latency() -> bool:
    (picture, regions), seconds = film(), {}
    for name in ("greedy", *DECODERS.names()):
        methods = {name: parse_decoder(name, {})} if name in DECODERS.names() else {}
        given_regions = regions[:1] if name == "arcd" else regions
        asked = [
            Question("", prompt, generation=GenerationParams(32, name), regions=given_regions)
            for prompt in QUESTIONS
        ]
        scorer, start = replace(smol(), methods=methods), time.perf_counter()
        answers = scorer.answer([picture], asked)
        seconds[name] = time.perf_counter() - start
        tokens = np.mean([answer.output_tokens for answer in answers])
        multiple = seconds[name] / seconds["greedy"]
        print(
            f"{name}: {seconds[name]:.1f} s, {multiple:.1f} of greedy's, {tokens:.1f} tokens each"
        )
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["objects", "selection", "latency"])
    parser.add_argument(
        "--checked",
        type=int,
        default=len(QUESTIONS),
        help="ask only so many questions the plain way, and scale its time to all ten",
    )
    parser.add_argument("--trials", type=int, default=20, help="of `objects`")
    options = parser.parse_args()
    parts = {
        "objects": lambda: objects(options.trials),
        "selection": lambda: selection(options.checked),
        "latency": latency,
    }
    results = [parts[name]() for name in options.parts]
    return int(not all(results))


if __name__ == "__main__":
    with torch.no_grad():
        raise SystemExit(main())
