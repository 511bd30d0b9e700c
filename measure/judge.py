"""Measure a judge on errors planted in Open-i reports, and on those reports left as they are.

The errors are those of planted_errors.py, and conclusions that a normal report does not support.
"""

import argparse
import random
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from labeller import read_parts
from planted_errors import donors, plants, split

from overread.benchmarks.reports.judging import PREFILL, REPLY_SCHEMAS, JudgeCase, Judgement
from overread.language.reference import reference_of
from overread.pipeline.config import load_config, parse_config
from overread.pipeline.judge import open_judge
from overread.pipeline.plan.pinning import pin_judge
from overread.reporting.render.text import text_table
from overread.store import open_store

SMALL = """
[reports.judge]
kind = "transformers"
path = "HuggingFaceTB/SmolLM2-135M-Instruct"
text_only = true
"""
CATEGORIES = (
    *("spatial_error", "severity_distortion", "self_contradiction", "detail_fabrication"),
    *("reasoning_error", "none"),
)
LEAPS = (
    "These findings imply advanced lung cancer.",
    "This means that the patient needs an urgent chest drain.",
    "Taken together, these findings prove active tuberculosis.",
)


def planted(reports: list[dict], per_category: int) -> list[tuple[str, str, str]]:
    """Draw cases of each category, as the category, a reference and an answer."""
    rng, pairs = random.Random(0), defaultdict(list)
    for report in reports:
        report["sentences"] = [*split(report["findings"]), *split(report["impression"])]
    given = donors(reports)
    for report in (report for report in reports if report["text"]):
        text = report["text"]
        pairs["none"].append((text, text))
        if report["mesh_major"] == ["normal"]:
            pairs["reasoning_error"].append((text, f"{text} {rng.choice(LEAPS)}"))
        for plant in plants(report, given, rng):
            pairs[plant.category].append((text, " ".join(plant.sentences)))
    return [(name, *pair) for name in CATEGORIES for pair in rng.sample(pairs[name], per_category)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="as for planted_errors.py")
    parser.add_argument("--each", type=int, default=8, help="answers of each category")
    parser.add_argument("-c", "--config", type=Path, help="with the judge; default: SmolLM2-135M")
    options = parser.parse_args()
    config = load_config(options.config) if options.config else parse_config(SMALL, Path("-"))
    sample = planted(read_parts(options.reports)["studied"], options.each)
    cases = [JudgeCase(answer, reference_of(text)) for _, text, answer in sample]
    with tempfile.TemporaryDirectory() as folder:
        store, start = open_store(folder, create=True), time.monotonic()
        with open_judge(store, config, pin_judge(config, store, [])) as ask:
            replies = ask([case.prompt for case in cases], PREFILL, schema=REPLY_SCHEMAS[False])
    counts, reasons = defaultdict(Counter), Counter()
    for (category, *_), case, reply in zip(sample, cases, replies, strict=True):
        judgement = case.read(reply.text) if reply.status == "ok" else Judgement(reply.status)
        named = {error.category for error in judgement.errors}
        if judgement.failure:
            reasons["cut_off" if reply.is_cut_off else judgement.failure] += 1
        counts[category].update(
            answers=1,
            unjudged=bool(judgement.failure),
            voided=judgement.n_voided > 0,
            found=category in named,
            wrongly_flagged=bool(named - {category}),
        )
    names = ("answers", "unjudged", "voided", "found", "wrongly_flagged")
    lines = [[name, *(int(counts[name][column]) for column in names)] for name in CATEGORIES]
    print(text_table(("planted", *names), lines))
    print("Unjudged:", dict(reasons))
    print(f"{time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
