"""Label findings with a CheXbert-style checkpoint: BERT, with a linear head for each label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from overread.core.errors import BadInputError, one_line, require
from overread.language.headings import under_headings
from overread.language.mention import Labeller, Mention, Status
from overread.language.rules import all_mentions
from overread.language.sentences import without_markup

# In the order of the published heads. The fourteenth, "no finding", has two classes and is unused.
_HEADS = (
    "enlarged_cardiomediastinum",
    "cardiomegaly",
    "lung_opacity",
    "lung_lesion",
    "edema",
    "consolidation",
    "pneumonia",
    "atelectasis",
    "pneumothorax",
    "pleural_effusion",
    "pleural_other",
    "fracture",
    "support_devices",
)
_CLASSES: tuple[Status | None, ...] = (None, "positive", "negative", "uncertain")
# A state dict does not record the number of attention heads; every published BERT has this width.
_ATTENTION_WIDTH = 64
_CURE = "give a CheXbert checkpoint, such as chexbert.pth"


@dataclass(frozen=True)
class _LoadedCheXbert:
    bert: Any
    heads: Any
    tokenizer: Any

    def __call__(self, text: str) -> list[Mention]:
        """Label each sentence with the network, and take spans and qualifiers from the rules."""
        text = without_markup(text)
        rule_mentions = all_mentions(text)[::-1]
        mentions = []
        for start, end, cue in under_headings(text):
            in_sentence = []
            while rule_mentions and rule_mentions[-1].start < end:
                in_sentence.append(rule_mentions.pop())
            for finding, status in self._labels(text[start:end]) if cue != "unclaimed" else ():
                same = [
                    replace(mention, status=status)
                    for mention in in_sentence
                    if mention.finding == finding
                ]
                agreed = [mention for mention in same if mention in in_sentence]
                mentions += agreed or same or [Mention(finding, status, start, end)]
        return sorted(
            set(mentions), key=lambda mention: (mention.start, mention.finding, mention.status)
        )

    def _labels(self, sentence: str) -> Iterator[tuple[str, Status]]:
        import torch

        ids = self.tokenizer(sentence, add_special_tokens=False, verbose=False)["input_ids"]
        max_tokens = self.bert.config.max_position_embeddings - 2
        # A sentence that does not fit is read in pieces, so that none of it is dropped.
        for offset in range(0, len(ids), max_tokens):
            piece = [
                self.tokenizer.cls_token_id,
                *ids[offset : offset + max_tokens],
                self.tokenizer.sep_token_id,
            ]
            with torch.inference_mode():
                summary = self.bert(torch.tensor([piece])).last_hidden_state[0, 0]
                classes = [_CLASSES[head(summary).argmax()] for head in self.heads[: len(_HEADS)]]
            yield from (
                (name, status) for name, status in zip(_HEADS, classes, strict=True) if status
            )


def load_checkpoint(path: Path) -> Labeller:
    if not path.is_file():
        raise BadInputError(path, f"is not a file; {_CURE}")
    require("scoring", "torch", "transformers")
    weights = _weights(path)
    try:
        network = _network(weights)
        network.load_state_dict(weights)
    except (KeyError, ValueError, RuntimeError, AttributeError) as error:
        raise BadInputError(
            path, f"is not BERT with 14 linear heads ({one_line(error)}); {_CURE}"
        ) from None
    network.eval()
    tokenizer = _tokenizer(path, network.bert.config.vocab_size)
    return _LoadedCheXbert(network.bert, network.linear_heads, tokenizer)


def _weights(path: Path) -> dict[str, Any]:
    import torch

    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        named = saved.get("model_state_dict", saved).items()
        # The published file was saved from DataParallel. The pooler is never run.
        return {
            name.removeprefix("module."): tensor
            for name, tensor in named
            if ".pooler." not in name and not name.endswith("position_ids")
        }
    except Exception as error:
        # What torch raises depends on where the bytes stop making sense.
        raise BadInputError(
            path, f"does not hold plain PyTorch weights ({type(error).__name__}); {_CURE}"
        ) from None


def _network(weights: dict[str, Any]) -> Any:
    from torch import nn
    from transformers import BertConfig, BertModel

    words, width = weights["bert.embeddings.word_embeddings.weight"].shape
    shape = {
        "vocab_size": words,
        "hidden_size": width,
        "num_hidden_layers": sum(name.endswith("intermediate.dense.bias") for name in weights),
        "num_attention_heads": max(width // _ATTENTION_WIDTH, 1),
        "intermediate_size": len(weights["bert.encoder.layer.0.intermediate.dense.bias"]),
        "max_position_embeddings": len(weights["bert.embeddings.position_embeddings.weight"]),
    }
    bert = BertModel(BertConfig.from_dict(shape), add_pooling_layer=False)
    heads = [*(nn.Linear(width, len(_CLASSES)) for _ in _HEADS), nn.Linear(width, 2)]
    return nn.ModuleDict({"bert": bert, "linear_heads": nn.ModuleList(heads)})


def _tokenizer(path: Path, size: int) -> Any:
    from transformers import BertTokenizer

    file = path.with_name("vocab.txt")
    cure = (
        "put the vocab.txt that it was trained with beside it (CheXbert's is bert-base-uncased's)"
    )
    if not file.is_file():
        raise BadInputError(path, f"has no vocabulary; {cure}")
    words = [line.decode(errors="replace") for line in file.read_bytes().splitlines()]
    if len(words) != size or not {"[CLS]", "[SEP]", "[UNK]"} <= set(words):
        raise BadInputError(path, f"needs a BERT vocabulary of {size:,} words; {cure}")
    return BertTokenizer(vocab={word: number for number, word in enumerate(words)})
