"""Run lmms-eval's task `ai2d` on our set, with its shared reader of letters."""

import json
import sys
from pathlib import Path

import lmms_eval
import torch
from lmms_eval.evaluator import simple_evaluate
from lmms_eval.models.chat import huggingface
from lmms_eval.tasks import TaskManager
from lmms_eval.tasks._task_utils.mcq_extract import extract_mcq_answer
from transformers import AutoModelForImageTextToText

name, folder = sys.argv[1], Path(sys.argv[2])
(tasks := folder / "tasks").mkdir(exist_ok=True)
(tasks / "films.py").write_text(
    "from PIL import Image\n"
    "def visual(doc):\n    return [Image.open(doc['picture']).convert('RGB')]\n"
)
(tasks / "exam.yaml").write_text(f"""
include: {Path(lmms_eval.__file__).parent / "tasks/ai2d/ai2d.yaml"}
task: exam
tag: []
dataset_path: json
dataset_kwargs:
  data_files: {{test: {folder / "docs.json"}}}
doc_to_visual: !function films.visual
""")
# It looks a model's name up among classes, finds none, and falls back on one that cannot write.
huggingface.AutoModel = AutoModelForImageTextToText
model = huggingface.Huggingface(name, device="cpu", device_map="cpu")
model.processor.image_processor.do_image_splitting = False
# It loads only bfloat16, in which the weights are published.
model.model.float()
# The transformers that it needs puts each patch one row and column off. Ours does not.
places = model.model.model.vision_model.embeddings.position_embedding
places.register_forward_pre_hook(lambda _, ids: torch.arange(ids[0].shape[1]).expand_as(ids[0]))
manager = TaskManager(include_path=str(tasks), include_defaults=False, model_name="huggingface")
results = simple_evaluate(model, tasks=["exam"], task_manager=manager, bootstrap_iters=0)


def first(nested: object) -> object:
    return first(nested[0]) if isinstance(nested, list) else nested


replies = {
    sample["doc"]["id"]: [reply, extract_mcq_answer(reply)]
    for sample in results["samples"]["exam"]
    for reply in [first(sample["resps"])]
}
(folder / "replies.json").write_text(json.dumps(replies))
