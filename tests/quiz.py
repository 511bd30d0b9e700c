"""A made-up set in SLAKE's layout, and a model whose every reply to it is scripted."""

import json
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

from overread.core.hashing import draw
from overread.models import Answer, Backend

BENCHMARKS = ("steps", "reports", "vqa", "traces")
PICTURES = 24
MARKER = "kingfisher"
# What would run in a page or a spreadsheet, were it not kept as text.
REPORT = '=1+1 <img src=x onerror="window.ran=1"></script><b>So.</b> There is a pneumothorax.'
TRACE = (
    "[Visual Recognition] The lungs are clear. [Knowledge Recall] It causes cardiomegaly."
    " [Reasoning] So the answer is yes. [Answer] Yes"
)
# Seconds and passes for one answer.
COSTS = {"greedy": (0.5, 2), "vcd": (1.0, 4), "arcd": (1.5, 5)}


def write_picture(path, size=(64, 64), seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 200, size[::-1], np.uint8)
    Image.fromarray(pixels).save(path)
    return path


def slake_record(number, question, answer, kind="CLOSED", **fields):
    named = {"img_name": f"xmlab{number}/source.jpg", "q_lang": "en", "answer_type": kind}
    return {**named, "question": question, "answer": answer, **fields}


def box_of(number):
    """A sixteenth of the picture, a quarter of it, or none."""
    return ([16, 16, 16, 16], [0, 32, 32, 32], None)[number % 3]


def write_quiz(folder):
    records = []
    for n in range(PICTURES):
        picture = write_picture(folder / f"imgs/xmlab{n}/source.jpg", seed=n)
        boxes = [{"Mass": box_of(n)}] if box_of(n) else []
        picture.with_name("detection.json").write_text(json.dumps(boxes))
        records += [
            slake_record(n, f"Does {MARKER} {n} show a pneumothorax?", "Yes" if n % 2 else "No"),
            slake_record(n, f"In {MARKER} {n}, is it on the left or right side?", "Left side"),
            slake_record(n, f"What is {MARKER} {n}?", "A chest X-ray", "OPEN"),
        ]
    (folder / "test.json").write_text(json.dumps(records))
    return folder


def reply(number, kind, decoding):
    """Greedy always says yes. ARCD is right where its box is small, and VCD only says no more."""
    if decoding == "arcd" and number % 3 == 0:
        return {"Does": "Yes." if number % 2 else "No.", "In": "Left", "What": "CXR"}[kind]
    if kind == "Does":
        return "No." if decoding == "vcd" and number < 12 else "Yes."
    if kind == "In":
        is_lost = decoding == "vcd" and number == 1
        return "Hmm" if is_lost else f"It is on the {'left' if number % 4 else 'right'} side."
    return "The chest"


def project(quiz, films):
    return f"""
benchmarks = {json.dumps(BENCHMARKS)}
[reports]
films = 8
decoding_films = 4
[sources.quiz]
kind = "slake"
path = '{quiz}'
restricted = true
[sources.films]
kind = "nih-cxr14"
path = '{films}'
[models.steered]
kind = "steered"
decodings = ["greedy", "vcd", "arcd"]
[models.noisy]
kind = "control"
behaviour = "noisy"
error_rate = 0.3
decodings = ["greedy", "beam4", "cast"]
[models.oracle]
kind = "control"
behaviour = "oracle"
decodings = ["dola", "opera"]
"""


class Steered(Backend):
    writes: ClassVar[bool] = True
    takes_decoders: ClassVar[bool] = True

    def identify(self, name, seed, folder, store):
        return {"kind": self.kind}

    def load(self, identity, folder):
        return _Steering()


@dataclass
class _Steering:
    scoring_path = "tree"

    def answer(self, pictures, questions):
        return list(map(self._answer, questions))

    def _answer(self, question):
        known = dict(zip(("seconds", "n_passes"), COSTS[question.decoding], strict=True))
        for region in question.regions[:1]:
            known |= {"region_id": region.region_id, "region_area_share": region.area_share}
        if not question.generation:
            return Answer(draw(question.item_id, question.decoding), **known)
        if "So what is your answer?" in question.prompt:
            return Answer(text="Hmm", **known)
        if asked := re.match(rf"(\w+) .*{MARKER} (\d+)", question.prompt):
            kind, number = asked.groups()
            return Answer(text=reply(int(number), kind, question.decoding), **known)
        if "[Reasoning]" in question.prompt:
            return Answer(text=TRACE, **known)
        return Answer(text=REPORT, **known)
