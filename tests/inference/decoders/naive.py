"""The methods as their papers put them: whole forward passes of the library, with no cache."""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage


def inputs_of(scorer, picture, prompt):
    content = [{"type": "image", "image": picture}, {"type": "text", "text": prompt}]
    return scorer.prompter.processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )


@torch.no_grad()
def forward(model, inputs, tokens, bias=None, **options):
    """`bias` is by the prompt's position."""
    ids = torch.cat([inputs["input_ids"], torch.tensor([tokens], dtype=torch.long)], dim=1)
    pixels = {name: value for name, value in inputs.items() if name.startswith("pixel")}
    if bias is not None:
        mask = torch.full((ids.shape[1],) * 2, -torch.inf).triu(1)
        mask[:, : len(bias)] += bias
        options["attention_mask"] = mask[None, None]
    return model(input_ids=ids, **pixels, use_cache=False, **options)


def greedily(score, limit, end):
    tokens = []
    while len(tokens) < limit and end not in tokens:
        tokens.append(int(score(tokens).argmax()))
    return tokens


def occlusions(picture, mask):
    pixels = np.asarray(picture.convert("RGB"), float)
    kernel = np.exp(-(np.arange(-25, 26) ** 2) / (2 * 30**2))
    blurred = pixels
    for axis in (0, 1):
        blurred = ndimage.convolve1d(blurred, kernel / kernel.sum(), axis, mode="mirror")
    for fill in (blurred, np.broadcast_to(pixels.mean((0, 1)), pixels.shape)):
        hidden = pixels.copy()
        hidden[mask] = fill[mask]
        yield Image.fromarray(hidden.round().astype(np.uint8))


def choose_region(scorer, picture, prompt, masks, draft_tokens=32):
    """One pass for the picture, and two for each region."""
    inputs = inputs_of(scorer, picture, prompt)
    output = scorer.model.generate(**inputs, max_new_tokens=draft_tokens, do_sample=False)
    draft = output[0, inputs["input_ids"].shape[1] :].tolist()

    def likelihood(shown):
        own = inputs_of(scorer, shown, prompt)
        logits = forward(scorer.model, own, draft[:-1], logits_to_keep=len(draft)).logits[0]
        return float(logits.log_softmax(-1)[range(len(draft)), draft].sum())

    whole, scores = likelihood(picture), []
    for mask in masks:
        effects = [whole - likelihood(each) for each in occlusions(picture, mask)]
        scores.append(np.mean(effects) - 0.1 * mask.mean() - 0.1 * np.var(effects))
    return int(np.argmax(scores))
