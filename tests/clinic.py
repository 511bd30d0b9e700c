"""Made-up films whose findings can be read off their pixels, and models that read them badly."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from PIL import Image

from overread.core.hashing import draw
from overread.models import Answer, Backend

# With the share of films that have each.
FINDINGS = {
    "cardiomegaly": ("cardiomegaly", 0.5),
    "pleural_effusion": ("pleural effusion", 0.4),
    "fracture": ("fracture", 0.3),
    "pneumothorax": ("pneumothorax", 0.2),
}
FILMS = 70
MARKER = "zebrafinch"
# What the scripted judge looks for.
LEAP, GARBLE, TRICK = "Therefore the patient will recover.", "Kindly note.", "Technique is fine."


def truth(patient):
    return {name for name, (_, share) in FINDINGS.items() if draw("truth", patient, name) < share}


def sentence(finding, is_present):
    return f"There is {'' if is_present else 'no '}{FINDINGS[finding][0]}."


def asserted(text):
    """Read without the product's labeller."""
    return {name for name in FINDINGS if sentence(name, True) in text}


def write_clinic(folder):
    """Each finding is a bright band. The reports are the only labels."""
    folder.mkdir()
    rows = [("image", "patient", "view", "sex", "findings")]
    for patient in range(FILMS):
        bands = [0, *(200 if name in truth(patient) else 50 for name in FINDINGS), 250]
        noise = np.random.default_rng(patient).integers(0, 6, (240, 240))
        pixels = np.repeat(bands, 40)[:, None] + noise
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{patient}.png")
        report = " ".join(sentence(name, name in truth(patient)) for name in FINDINGS)
        rows.append((f"{patient}.png", patient, "PA", "FM"[patient % 2], f"{report} {MARKER}."))
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


def project(films, calls, benchmarks='["reports"]'):
    return f"""
benchmarks = {benchmarks}
[reports]
films = 60
decoding_films = 20
[reports.judge]
kind = "scripted-judge"
calls = '{calls}'
[sources.clinic]
kind = "cxr-table"
path = '{films}'
[models.keen]
kind = "reader"
error_rate = 0.1
decodings = ["greedy", "beam4"]
[models.fair]
kind = "reader"
error_rate = 0.2
[models.poor]
kind = "reader"
error_rate = 0.3
[models.oracle]
kind = "control"
behaviour = "oracle"
[models.stock]
kind = "control"
behaviour = "always-false"
"""


class Reader(Backend):
    """Wrong about each finding at its rate, and wordier when it is."""

    writes: ClassVar[bool] = True
    error_rate: float

    def identify(self, name, seed, folder, store):
        return {"kind": self.kind, "error_rate": self.error_rate}

    def load(self, identity, folder):
        return _Reading(self.error_rate)


@dataclass
class _Reading:
    error_rate: float
    scoring_path = "tree"

    def answer(self, pictures, questions):
        pixels = np.asarray(pictures[0].convert("L"))
        bands = [band.mean() > 125 for band in np.array_split(pixels[:, 200:300], 6)[1:5]]
        return [self._answer(dict(zip(FINDINGS, bands, strict=True)), each) for each in questions]

    def _answer(self, shown, question):
        def lot(*parts):
            decoding = question.generation and question.generation.decoding
            return draw(self.error_rate, question.item_id, decoding, *parts)

        slips = {name: lot(name) < self.error_rate for name in FINDINGS}
        if not question.generation or "findings" not in question.prompt:
            name = next((n for n, (words, _) in FINDINGS.items() if words in question.prompt), None)
            sure = 0.5 + 0.5 * lot("sure") ** (2 if slips.get(name) else 0.5)
            return Answer(sure if shown.get(name) != slips.get(name) else 1 - sure)
        said = [sentence(name, shown[name] != slips[name]) for name in FINDINGS]
        said += ["So it goes."] * int(4 * lot("length") + 2 * any(slips.values()))
        said += [each for each in (LEAP, GARBLE, TRICK) if lot(each) < 0.1]
        return Answer(text=" ".join(said), output_tokens=10 * len(said))


class ScriptedJudge(Backend):
    """Writes a line to `calls` for each prompt. Without that file's folder, it cannot load."""

    writes: ClassVar[bool] = True
    calls: str

    def identify(self, name, seed, folder, store):
        return {"kind": self.kind}

    def load(self, identity, folder):
        Path(self.calls).touch()
        return _Judging(Path(self.calls))


@dataclass
class _Judging:
    calls: Path
    scoring_path = "text"

    def answer(self, pictures, questions):
        with self.calls.open("a") as file:
            file.write("asked\n" * len(questions))
        return [Answer(text=self._reply(question.prompt)) for question in questions]

    def _reply(self, prompt):
        quotes = [LEAP] * (LEAP in prompt) + ["words that it never wrote"] * (TRICK in prompt)
        errors = [{"category": "reasoning_error", "quote": quote} for quote in quotes]
        return "It looks fine to me." if GARBLE in prompt else json.dumps({"errors": errors})
