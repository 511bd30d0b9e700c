"""Use an entailment model to read the replies that the rules cannot."""

import re
from collections.abc import Callable

from overread.language.prose import relevant_sentence
from overread.language.reply_markup import plain_reply

# Gives a reply's verdict on a question: True, False, or None if it is not sure of either.
Reader = Callable[[str, str], bool | None]
_LEAST_PROBABILITY = 0.9
_MAX_TOKENS = 256


def load_reader(path: str) -> Reader:
    """Load a natural language inference model, by its name on the Hub or from a folder."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(path)
    model = AutoModelForSequenceClassification.from_pretrained(path, dtype=torch.float32).eval()
    classes = {name.lower(): index for index, name in model.config.id2label.items()}
    verdicts = {classes["entailment"]: True, classes["contradiction"]: False}

    def read(premise: str, question: str) -> bool | None:
        pair = tokenizer(
            premise,
            as_statement(question),
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        with torch.inference_mode():
            probability, best = model(**pair).logits[0].softmax(0).max(0)
        return verdicts.get(int(best)) if probability >= _LEAST_PROBABILITY else None

    return read


def premise_of(reply: str, question: str) -> str:
    """Return the part of a reply that the model may read.

    A reply on another subject is withheld, because the model would take it for a no.
    """
    return relevant_sentence(plain_reply(reply), question)


def as_statement(question: str) -> str:
    """Turn a question into a statement, which is what entailment models were trained on."""
    text = re.sub(r"(?i)^(is|are|was|were) (there|it|this(?= an? ))\b", r"\2 \1", question.strip())
    text = re.sub(r"(?i)^(?:is/are|is|are|was|were|do|does|did|can|has|have) ", "", text)
    return f"{text[:1].upper()}{text[1:].rstrip('?. ')}."
