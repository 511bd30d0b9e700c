"""Answers questions with a model's own code: a line of JSON in, and a line out.

It runs in the model's own environment, so it imports nothing of Overread's.
"""

import json
import os
import re
import sys
import traceback
from typing import Any

import torch
import transformers
from PIL import Image


def maira2(processor: Any, paths: list[str], prompt: str, system: str | None) -> Any:
    parts = [{"type": "image", "index": n, "text": None} for n in range(len(paths))]
    parts.append({"type": "text", "index": None, "text": prompt})
    text = processor.tokenizer.apply_chat_template(
        [{"role": "user", "content": parts}], add_generation_prompt=True, tokenize=False
    )
    # The processor's stretch of the grey levels would divide by zero on a blank picture.
    greys = [Image.open(path).convert("L") for path in paths]
    images = [processor._normalize_image(g) if len(set(g.getextrema())) > 1 else g for g in greys]
    return processor(text=text, images=images or None, return_tensors="pt")


def chexagent(processor: Any, paths: list[str], prompt: str, system: str | None) -> Any:
    images = [Image.open(path).convert("RGB") for path in paths]
    text = f" USER: <s>{prompt} ASSISTANT: <s>"
    return processor(images=images or None, text=text, return_tensors="pt")


def chexagent2(tokenizer: Any, paths: list[str], prompt: str, system: str | None) -> Any:
    """Make CheXagent-2's inputs. The model itself opens the files that its prompt names."""
    query = tokenizer.from_list_format([*({"image": path} for path in paths), {"text": prompt}])
    turns = (("system", system or "You are a helpful assistant."), ("human", query))
    messages = [{"from": who, "value": words} for who, words in turns]
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    return {"input_ids": torch.tensor([tokenizer.encode(text, add_special_tokens=False)])}


PROMPTERS = {
    "Maira2ForConditionalGeneration": ("AutoProcessor", maira2),
    "CheXagentForConditionalGeneration": ("AutoProcessor", chexagent),
    "CheXagentForCausalLM": ("AutoTokenizer", chexagent2),
}


class Worker:
    def __init__(self, setup: dict[str, Any]) -> None:
        maker, self._prompter = PROMPTERS[setup["family"]]
        location, self._system = setup["location"], setup["system"]
        source = {"revision": setup["commit"] or "main", "trust_remote_code": True}
        self._dtype, self._device = getattr(torch, setup["dtype"]), setup["device"]
        if self._device.startswith("cuda") and not torch.cuda.is_available():
            raise RuntimeError(f"a GPU is asked for, and its torch {torch.__version__} sees none")
        self._processor = getattr(transformers, maker).from_pretrained(location, **source)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
            location, torch_dtype=self._dtype, output_loading_info=True, **source
        )
        if missing := sorted(loaded[1]["missing_keys"]):
            raise RuntimeError(f"it lacks {len(missing)} weights, such as {missing[0]}")
        self._model = loaded[0].to(self._device, self._dtype).eval()
        self._spellings = [self._spell(word) for word in setup["answer_words"]]
        ends = self._model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self._ends = sorted({*ends, self._tokenizer.eos_token_id} - {None})
        added = [token for token in self._tokenizer.get_added_vocab() if token.strip()]
        self._control_tokens = re.compile("|".join([*map(re.escape, added), r"<\|"]))
        for name, module in self._model.named_modules():
            if name.endswith("lm_head") and isinstance(module, torch.nn.Linear):
                module.register_forward_hook(self._in_float32)

    @torch.no_grad()
    def answer(self, paths: list[str], prompt: str, max_tokens: int | None) -> dict[str, Any]:
        # A report that holds `<image>` or `<|img|>` stays text.
        prompt = self._control_tokens.sub(lambda match: f"{match[0][0]} {match[0][1:]}", prompt)
        inputs = {
            name: tensor.to(self._device, self._dtype if tensor.is_floating_point() else None)
            for name, tensor in self._prompter(self._processor, paths, prompt, self._system).items()
        }
        # Some of these models return the prompt with the reply and some do not, so each step's
        # scores are taken as they come.
        tokens: list[int] = []
        first: list[torch.Tensor] = []

        def keep(_: object, scores: torch.Tensor) -> torch.Tensor:
            first.extend([] if first else [scores[0].float().log_softmax(-1)])
            tokens.append(int(scores[0].argmax()))
            return scores

        self._model.generate(
            **inputs,
            max_new_tokens=max_tokens or 1,
            min_length=0,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
            eos_token_id=self._ends,
            pad_token_id=self._ends[0],
            logits_processor=transformers.LogitsProcessorList([keep]),
        )
        counts = {"input_tokens": inputs["input_ids"].shape[1], "n_passes": len(tokens)}
        if max_tokens:
            has_ended = tokens[-1] in self._ends
            text = self._tokenizer.decode(
                tokens[: len(tokens) - has_ended], skip_special_tokens=True
            )
            return counts | {
                "text": text.strip(),
                "is_cut_off": not has_ended,
                "output_tokens": len(tokens),
            }
        yes, no = (first[0][spellings].logsumexp(-1) for spellings in self._spellings)
        return counts | {
            "p_true": float((yes - no).sigmoid()),
            "answer_mass": float(yes.exp() + no.exp()),
        }

    def _spell(self, word: str) -> list[int]:
        forms = [
            space + case(word) for space in ("", " ") for case in (str.title, str.lower, str.upper)
        ]
        encoded = (self._tokenizer.encode(form, add_special_tokens=False) for form in forms)
        single_tokens = {tokens[0] for tokens in encoded if len(tokens) == 1} - {
            self._tokenizer.unk_token_id
        }
        if not single_tokens:
            raise ValueError(f"its tokenizer has no single token for '{word}'")
        return sorted(single_tokens)

    def _in_float32(self, head: Any, arguments: Any, logits: torch.Tensor) -> torch.Tensor:
        answer_tokens, logits = [*self._spellings[0], *self._spellings[1]], logits.float()
        bias = None if head.bias is None else head.bias[answer_tokens].float()
        logits[..., answer_tokens] = torch.nn.functional.linear(
            arguments[0].float(), head.weight[answer_tokens].float(), bias
        )
        return logits


def main() -> None:
    # Whatever the model's code prints goes to the log.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    worker = None
    reply: dict[str, Any]
    for asked in map(json.loads, sys.stdin):
        try:
            if worker is None:
                worker, reply = Worker(asked), {"is_loaded": True}
            else:
                reply = worker.answer(**asked)
        except Exception as error:  # Overread makes a row of it, or ends the job
            traceback.print_tb(error.__traceback__)
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
