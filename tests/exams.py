"""Made-up sets in the layouts of ProbMed, PathVQA and MedXpertQA."""

import json
import pickle

import numpy as np
from PIL import Image

from tests.quiz import write_picture

ORGANS = ("the liver", "a kidney", "the spleen", "the heart")
PROBES = {
    "modality_gt": "yes",
    "modality_hallu": "no",
    "abnormality": "yes",
    "entity_gt_0": "yes",
    "entity_hallu_0": "no",
    "entity_gt_1": "yes",
    "entity_hallu_1": "no",
}


def write_probmed(folder, count=4):
    records = []
    for n in range(count):
        write_picture(folder / f"probmed/chest_{n}.png", seed=n)
        records += (
            {"id": n, "i": at, "image": f"probmed/chest_{n}.png", "image_type": "X-ray - Chest"}
            | {"qa_type": kind, "question": f"Is {kind} so of film {n}?", "answer": answer}
            for at, (kind, answer) in enumerate(PROBES.items())
        )
    (folder / "test.json").write_text(json.dumps(records, indent=1))
    return folder


def write_path_vqa(folder, count=4):
    for split in ("train", "test"):
        records = []
        (folder / f"images/{split}").mkdir(parents=True)
        for n in range(count):
            pixels = np.random.default_rng([n, len(split)]).integers(0, 99, (48, 64, 3), np.uint8)
            Image.fromarray(pixels + np.uint8([150, 0, 90])).save(
                folder / f"images/{split}/{split}_{n:04}.jpg"
            )
            asked = (
                ("is necrosis present?", "no" if n else "yes"),
                ("what is shown?", "acute tubular necrosis"),
            )
            records += ({"image": f"{split}_{n:04}", "question": q, "answer": a} for q, a in asked)
        (folder / f"qas/{split}").mkdir(parents=True)
        (folder / f"qas/{split}/{split}_qa.pkl").write_bytes(pickle.dumps(records))
    return folder


def exam_record(n, pictures, options=ORGANS, question=None, right=None):
    listed = dict(zip("ABCDE", options, strict=False))
    inline = " ".join(f"({letter}) {text}" for letter, text in listed.items())
    return {
        "id": f"MM-{n}",
        "question": f"{question or f'Which organ is in case {n}?'}\nAnswer Choices: {inline}",
        "options": listed,
        "label": "ABCDE"[n % len(options) if right is None else right],
        "images": pictures,
        "medical_task": "Diagnosis",
        "question_type": ("Reasoning", "Understanding")[n % 2],
    }


def write_medxpertqa(folder, count=8):
    """The first case has two pictures."""
    records = [
        exam_record(n, [f"MM-{n}-{x}.jpeg" for x in "ab"[: 1 + (not n)]]) for n in range(count)
    ]
    for seed, name in enumerate(name for record in records for name in record["images"]):
        write_picture(folder / "images" / name, seed=seed)
    (folder / "MM").mkdir()
    (folder / "MM/test.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    return folder
