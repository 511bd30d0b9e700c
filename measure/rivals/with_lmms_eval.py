"""Time lmms-eval's own `huggingface` model on the requests that its evaluator would make.

It is favoured a little: replies stop at one token, and loading and metrics are not timed.
"""

import json
import sys
import time
from pathlib import Path

import torch
from lmms_eval.api.instance import Instance
from lmms_eval.models.chat import huggingface
from PIL import Image
from transformers import AutoModelForImageTextToText

path = Path(sys.argv[1])
job = json.loads(path.read_text())
torch.set_num_threads(job["threads"])
# It looks a model's name up among classes, finds none, and falls back on one that cannot write.
huggingface.AutoModel = AutoModelForImageTextToText
model = huggingface.Huggingface(job["model"], device="cpu", device_map="cpu")
model.processor.image_processor.do_image_splitting = False


def messages(doc: tuple[str, str]) -> list[dict]:
    content = [{"type": "image", "url": Image.open(doc[0])}, {"type": "text", "text": doc[1]}]
    return [{"role": "user", "content": content}]


def score(views: list[dict]) -> list[float]:
    docs = [(view["picture"], prompt) for view in views for prompt in view["prompts"]]
    model.task_dict = {"steps": {"test": docs}}
    requests = [
        Instance(
            "generate_until",
            (doc[1], messages, {"max_new_tokens": 1}, at, "steps", "test"),
            0,
            {"task": "steps", "doc_id": at, "repeats": 1},
        )
        for at, doc in enumerate(docs)
    ]
    return [float("yes" in reply.text.lower()) for reply in model.generate_until(requests)]


score(job["views"][:1])
began = time.perf_counter()
scores = score(job["views"][1:])
path.with_name("result.json").write_text(json.dumps([time.perf_counter() - began, scores]))
