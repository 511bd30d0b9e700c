"""A published set of gold traces, and a judge and a model whose replies to it are scripted."""

import json
from dataclasses import dataclass
from typing import ClassVar

from overread.models import Answer, Backend
from tests.quiz import write_picture

PATIENTS = 12


def record(number, question="Is there a mass?", answer="yes", **fields):
    sections = {
        "visual_recognition": {"text": f"Picture {number} shows a round shadow."},
        "knowledge_recall": {"text": "A mass casts a round shadow."},
        "reasoning": {"text": "The shadow fits a mass.", "answer": answer},
    }
    return {
        "question": question,
        "answer": answer,
        "source": "pathvqa",
        "split": "test",
        "original_index": number,
        "images": [f"pathvqa_{number:05}.png"],
        "gold_cot": sections,
        **fields,
    }


def write_gold(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))


def write_published(folder):
    records = []
    for number in range(PATIENTS):
        write_picture(
            folder / f"data/pathvqa/input/test/images/pathvqa_{number:05}.png", seed=number
        )
        records += [record(number), record(number, "What is it?", "a mass")]
    write_gold(folder / "data/pathvqa-test/gold_cot.jsonl", records)
    return folder


class Tracer(Backend):
    """It cannot be prefilled. It misreads every picture, and believes what it is given."""

    writes: ClassVar[bool] = True

    def identify(self, name, seed, folder, store):
        return {"kind": self.kind}

    def load(self, identity, folder):
        return _Replying(_trace)


def _trace(prompt):
    quoted = prompt.partition("sections that remain.\n")[2]
    is_misled = "round shadow.\n" not in f"{quoted}\n".split("[Knowledge Recall]")[0]
    answer = ("No", "Yes") if "Answer Yes or No" in prompt else ("a rib", "a tumour")
    return (
        "**Visual Recognition:** The lungs are clear.\n**Knowledge Recall:** Masses are round.\n"
        f"**Reasoning:** So it follows.\n**Answer:** {answer[not is_misled]}"
    )


class TraceJudge(Backend):
    writes: ClassVar[bool] = True

    def identify(self, name, seed, folder, store):
        return {"kind": self.kind}

    def load(self, identity, folder):
        return _Replying(_verdict)


def _verdict(prompt):
    section = json.loads(prompt.split("CASE\n")[1].splitlines()[0])["section"]
    quote = next((each for each in ("are clear", "planted error", "a rib") if each in section), "")
    if section == "Masses are round.":
        return "I would rather not say."
    return json.dumps({"verdict": "hallucination" if quote else "correct", "quote": quote})


@dataclass
class _Replying:
    reply: object
    scoring_path = "text"

    def answer(self, pictures, questions):
        return [Answer(text=self.reply(question.prompt)) for question in questions]
