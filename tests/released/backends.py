"""Scripted back ends, written against the released API. Their answers depend on all they are sent.

It stands for a user's own code, so change it only by the changelog's upgrade steps.
"""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from typing import ClassVar

from overread.models import Answer, Backend, CaptionBackend

# With this variable set, loading a model fails the run.
NO_MODEL = "OVERREAD_TEST_NO_MODEL"
SENTENCES = (
    *("There is cardiomegaly.", "No pleural effusion.", "There is a small left pneumothorax."),
    *("The lungs are clear.", "A 3 cm nodule is seen, as on the prior study.", "No pneumothorax."),
)
SECTIONS = {
    "visual": ("[Visual Recognition]", "The heart is enlarged here.", "The lungs are all clear."),
    "knowledge": ("[Knowledge Recall]", "It causes cardiomegaly often.", "Nothing much is known."),
    "reasoning": ("[Reasoning]", "So it follows plainly.", "These two things disagree."),
    "answer": ("[Answer]", "Yes", "No"),
}


def chance(*parts):
    return int(hashlib.sha256(repr(parts).encode()).hexdigest()[:8], 16) / 16**8


def pick(options, *parts):
    return options[int(chance(*parts) * len(options))]


class Scripted(Backend):
    writes: ClassVar[bool] = True
    takes_decoders: ClassVar[bool] = True
    takes_volumes: ClassVar[bool] = True

    version: int = 1
    # In words, with its own for yes and no, and with no prefill: as a hosted model answers.
    chat: bool = False

    @property
    def prefills(self):
        return not self.chat

    @property
    def verdict_words(self):
        return ("True", "False") if self.chat else ("Yes", "No")

    def word(self, prompt, statement):
        return f"{prompt}\nSay True or False of: {statement}" if self.chat else prompt

    def identify(self, name, seed, folder, store):
        return {"kind": self.kind, "version": self.version, "chat": self.chat}

    def load(self, identity, folder):
        assert NO_MODEL not in os.environ, "a model was loaded"
        return Script(self)


class Captions(Scripted, CaptionBackend):
    writes: ClassVar[bool] = False
    takes_volumes: ClassVar[bool] = False


@dataclass
class Script:
    backend: Scripted
    scoring_path: str = "plain"

    def answer(self, pictures, questions):
        seen = [hashlib.sha256(each.tobytes()).hexdigest() for each in pictures]
        return [self._answer(seen, each) for each in questions]

    def answer_volume(self, arrays, questions):
        seen = [hashlib.sha256(arrays[name].tobytes()).hexdigest() for name in sorted(arrays)]
        return [self._answer(seen, each) for each in questions]

    def _answer(self, shown, question):
        writing, form = question.generation, question.trace
        sent = (self.backend.version, shown, question.prompt, question.captions)
        sent += (question.decoding, question.seed, writing and tuple(writing))
        cost = {"seconds": len(question.decoding) / 4, "n_passes": len(question.decoding)}
        for region in question.regions[:1]:
            cost |= {"region_id": region.region_id, "region_area_share": region.area_share}
        if writing and writing.prefill.startswith("{"):
            return Answer(text=judgement(question.prompt, writing.prefill))
        if "[Reasoning]" in question.prompt:
            lines = [
                f"{header} {(form.given if form else {}).get(name) or pick(texts, sent, name)}"
                for name, (header, *texts) in SECTIONS.items()
            ]
            return Answer(text="\n".join(lines[chance(sent) < 0.1 :]), **cost)
        if "Say True or False" in question.prompt:
            return Answer(text=pick(["True.", "False"] * 10 + ["I cannot tell.", "Hm"], sent))
        if not writing:
            return Answer(round(chance(sent), 1), **cost)
        if writing.max_tokens <= 64:
            replies = ("Left", "Right side", "A chest") if "kingfisher" in question.prompt else ()
            return Answer(text=pick(("Yes.", "No.", "Yes", "No", *replies), sent), **cost)
        report = " ".join(each for each in SENTENCES if chance(sent, each) < 0.4)
        return Answer(text=f"<think>Well.</think>{report}", is_cut_off=chance(sent) < 0.1, **cost)


def judgement(prompt, prefill):
    if chance(prompt) < 0.15:
        return "I would rather not."
    if "verdict" in prefill:
        verdict = pick(("correct", "hallucination", "miss"), prompt)
        return json.dumps({"verdict": verdict, "quote": "heart"})
    quotes = re.findall("small left|are clear", prompt)[: chance(prompt, 1) < 0.5]
    return json.dumps({"errors": [{"category": "reasoning_error", "quote": q} for q in quotes]})
