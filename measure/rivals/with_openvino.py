"""Time optimum-intel on OpenVINO.

It has no prompt cache, so this gives it one: the picture and the words that all prompts share are
read once, and each statement is masked from the others.
"""

import json
import sys
import time
from itertools import takewhile
from pathlib import Path

import torch
from optimum.intel import OVModelForVisualCausalLM, OVWeightQuantizationConfig
from optimum.intel.openvino import modeling_visual_language
from PIL import Image
from transformers import AutoProcessor

# Its copy of one transformers release's patch positions is off by one, so it gets the older rule.
is_version = modeling_visual_language.is_transformers_version
modeling_visual_language.is_transformers_version = lambda *asked: (
    asked == ("<", "4.55") or is_version(*asked)
)
path = Path(sys.argv[1])
job = json.loads(path.read_text())
if not (exported := path.with_name("openvino")).exists():
    options = {"export": True, "compile": False, "load_in_8bit": False}
    OVModelForVisualCausalLM.from_pretrained(job["model"], **options).save_pretrained(exported)
is_int8 = job["dtype"] == "int8"
settings = {
    "INFERENCE_NUM_THREADS": job["threads"],
    "INFERENCE_PRECISION_HINT": "bf16" if job["dtype"] == "bfloat16" else "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 32 * is_int8,
} | ({"KV_CACHE_PRECISION": "f32"} if job["dtype"] == "float32" else {})
model = OVModelForVisualCausalLM.from_pretrained(
    exported,
    ov_config=settings,
    quantization_config=OVWeightQuantizationConfig(bits=8) if is_int8 else None,
)
processor = AutoProcessor.from_pretrained(job["model"], do_image_splitting=False, use_fast=False)


def text_of(prompt: str) -> str:
    content = [{"type": "image"}, {"type": "text", "text": prompt}]
    messages = [{"role": "user", "content": content}]
    return processor.apply_chat_template(messages, add_generation_prompt=True)


def score(view: dict) -> list[float]:
    texts = list(map(text_of, view["prompts"]))
    inputs = processor(text=texts[0], images=[Image.open(view["picture"])], return_tensors="pt")
    bare = processor.tokenizer(texts)["input_ids"]
    shared = list(takewhile(lambda tokens: len(set(tokens)) == 1, zip(*bare, strict=False)))
    n_shared, length = min(len(shared), len(bare[0]) - 1), inputs["input_ids"].shape[1]
    start = length - len(bare[0]) + n_shared
    output = model(**inputs, position_ids=torch.arange(length)[None])
    logits = [output.logits[0, -1].clone()]
    for ending in (tokens[n_shared:] for tokens in bare[1:]):
        mask = [1] * start + [0] * (length - start) + [1] * len(ending)
        output = model.language_model(
            input_ids=None,
            inputs_embeds=model.language_model.embed_tokens(torch.tensor([ending])),
            attention_mask=torch.tensor([mask]),
            position_ids=torch.arange(start, start + len(ending))[None],
            past_key_values=output.past_key_values,
        )
        logits.append(output.logits[0, -1].clone())
        length = len(mask)
    yes, no = (torch.stack(logits)[:, token_ids].logsumexp(1) for token_ids in job["words"])
    return torch.sigmoid(yes - no).tolist()


score(job["views"][0])
began = time.perf_counter()
scores = [p_true for view in job["views"][1:] for p_true in score(view)]
path.with_name("result.json").write_text(json.dumps([time.perf_counter() - began, scores]))
