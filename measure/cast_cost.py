"""Measure what CAST costs against greedy decoding, and where that time goes.

Usage: python -m measure.cast_cost [--films N]. Each real film is asked one question, whose
answer may take the 32 tokens of the paper's draft. Exits with 1 if CAST takes over 5 times as long
as greedy decoding once its masks and vision features are cached.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image

from measure.data import add_data_argument
from overread.config.regions import RegionSettings
from overread.inference import region_proposals
from overread.inference.decoders import parse_decoder
from overread.inference.decoders.cast import decode, region_selection
from overread.inference.self_check import feature_cache, load_scorer
from overread.modalities.picture.modality import fit_film
from overread.models import GenerationParams, Question, Region
from overread.store import open_store
from tests.support import SMOL

MAX_RATIO, LENGTH = 5, 32
QUESTION = "Describe this chest radiograph in detail."
# The second try of CAST finds the features that the first one cached.
WAYS = {"greedy": "greedy", "cast": "cast", "cast, features cached": "cast"}


def main(data: Path, n_films: int, dtype: str, store: str) -> int:
    scorer, settings = load_scorer(SMOL, None, dtype), RegionSettings()
    features = feature_cache(scorer.model, scorer.prompter, open_store(store, create=True), 1)
    sam = region_proposals.load_sam(settings.segmenter, None, settings.points_per_side)
    seconds: Counter[tuple[str, str]] = Counter()
    answers: dict[str, list[Any]] = {name: [] for name in WAYS}
    counts = []

    def clocked(way: str, part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments, **options)
            seconds[way, part] += time.perf_counter() - start
            return result

        return call

    def ask(way: str, picture: Image.Image, regions: list[Region]) -> Any:
        name = WAYS[way]
        methods = {name: parse_decoder(name, {})} if name == "cast" else {}
        decoding_scorer = replace(scorer, methods=methods, features=features if methods else None)
        question = Question(
            "", QUESTION, generation=GenerationParams(LENGTH, name), regions=regions
        )
        parts = (
            ("encoder", scorer.model.model, "get_image_features"),
            ("draft", region_selection, "follow"),
            ("likelihoods", region_selection, "_likelihoods"),
            ("branches", decode, "follow"),
        )
        for part, owner, key in parts:
            patch.object(owner, key, clocked(way, part, getattr(owner, key))).start()
        try:
            return clocked(way, "all", decoding_scorer.answer)([picture], [question])[0]
        finally:
            patch.stopall()

    films = [fit_film(Image.open(path)) for path in sorted(data.glob("cxr/nih/**/0*_000.*"))]
    # One question warms everything up.
    ask("cast", films[-1].rotate(90), [Region.of(np.tri(512, dtype=bool))])
    seconds.clear()
    for picture in films[:n_films]:
        propose = clocked("masks", "all", region_proposals.propose)
        regions = [
            Region.of(proposal.mask) for proposal in propose(picture, sam, settings.max_regions)
        ]
        for way in WAYS:
            answers[way].append(ask(way, picture, regions))
        counts.append(len(regions))
    greedy, masking = seconds["greedy", "all"], seconds["masks", "all"]
    print(f"{n_films} films, {np.mean(counts):.1f} regions each; masks {masking / n_films:.1f} s")
    for way, replies in answers.items():
        whole = seconds[way, "all"]
        parts = (f"{part} {s / n_films:.1f}" for (name, part), s in seconds.items() if name == way)
        print(
            f"{way}: {whole / greedy:.1f} times greedy, {(whole + masking) / greedy:.1f} with masks"
            f" to find; {np.mean([reply.output_tokens for reply in replies]):.0f} tokens;"
            f" {', '.join(parts)} s"
        )
    return int(seconds["cast, features cached", "all"] > MAX_RATIO * greedy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_argument(parser)
    parser.add_argument("--films", type=int, default=6)
    parser.add_argument("--dtype", default="float32")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(main(options.data, options.films, options.dtype, scratch))
