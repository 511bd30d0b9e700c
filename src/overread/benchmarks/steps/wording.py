"""Turning a claim and a value into words, by templates.yaml and vocabulary.yaml."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import yaml

from overread.imaging.view import View

Value = str | float


@dataclass(frozen=True)
class Template:
    step: int
    wordings: Sequence[str]
    error_type: str | Mapping[Value, str]
    values: Sequence[Value] = ()
    grid: Sequence[float] = ()
    asserts: Sequence[str] = ()
    denies: Sequence[str] = ()

    def say(self, wording: str, value: Value, context: Mapping[str, str]) -> str:
        def fill(slot: re.Match[str]) -> str:
            if "|" in slot[1]:
                return slot[1].split("|")[self.values.index(value)]
            return f"{value:g}" if slot[1] == "value" else context[slot[1]]

        return re.sub(r"\{(.*?)\}", fill, wording)

    def error_of_stating(self, value: Value) -> str:
        return self.error_type if isinstance(self.error_type, str) else self.error_type[value]

    def polarity(self, value: Value) -> str:
        if value in self.asserts:
            return "asserts"
        return "denies" if value in self.denies else "neutral"


@dataclass(frozen=True)
class Finding:
    words: str
    overlaps: Sequence[str] = ()
    cardiopulmonary: bool = True


def _load(name: str) -> Any:
    return yaml.safe_load(files(__package__).joinpath(name).read_text(encoding="utf-8"))


_TEXTS, _VOCABULARY = _load("templates.yaml"), _load("vocabulary.yaml")
TEMPLATES = {name: Template(**entry) for name, entry in _TEXTS["claims"].items()}
FINDINGS = {name: Finding(**entry) for name, entry in _VOCABULARY["findings"].items()}
TOGETHER: list[list[str]] = _VOCABULARY["together"]


def prompt(statement: str, view: View, tracer: str | None) -> str:
    picture = _TEXTS["pictures"][view.kind].format(tracer=f"{tracer.upper()} " if tracer else "")
    mark = _TEXTS["marks"][view.mark]
    return str(_TEXTS["prompt"].format(picture=picture, mark=mark, statement=statement))
