"""Read MedXpertQA MM (Zuo et al., ICML 2025): multiple-choice questions about pictures."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any, ClassVar

from overread.core.errors import BadInputError
from overread.sources import Listing
from overread.sources.questions.records import Record, has_field, read_lines
from overread.sources.questions.source import SEVERAL, SourceQuestion, VqaSource, picture_path
from overread.sources.walk import walk

_LISTED = re.compile(r"\s*Answer Choices:.*", re.S)
_MAX_PICTURES = 9


class MedXpertQa(VqaSource):
    layout: ClassVar[str] = "MM/test.jsonl, and the folder of pictures"
    question_set: ClassVar[str] = "medxpertqa"
    keeps_colour: ClassVar[bool] = True

    restricted: bool = False

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        return any(map(_is_table, (*files, *folder.glob("MM/*.jsonl"))))

    def records(self, listing: Listing) -> Iterator[Record]:
        tables = [path for _, files in walk(self.path, []) for path in files if _is_table(path)]
        if not tables:
            raise BadInputError(self.path, "has no MM/test.jsonl; give the folder that holds it")
        records = [record for path in tables for record in read_lines(path, listing.rejects)]
        # The text-only half of the set has no such field.
        shown = [record for record in records if record.raw("images") is not None]
        listing.count(len(records) - len(shown), "questions have no picture, and are left out")
        return iter(shown)

    def question(self, record: Record) -> SourceQuestion:
        names = list(map(picture_path, _texts(record, "images", "image_path")))
        if not 0 < len(names) <= _MAX_PICTURES or not all(names):
            raise record.problem(f"'images' should name 1 to {_MAX_PICTURES} pictures; correct it")
        options, labels = _options(record), _texts(record, "label", "letter")
        if len(labels) != 1 or (letter := labels[0].upper()) not in options:
            raise record.problem("its 'label' is not exactly one of its options; correct it")
        return SourceQuestion(
            record,
            SEVERAL.join(names),
            patient=names[0],
            split="validate" if record.path.name.lower().startswith("dev") else "test",
            text=_LISTED.sub("", record.need("question")),
            answer=f"{letter}. {options[letter]}",
            is_closed=True,
            name=record.get("id"),
            topic=record.get("question_type").lower(),
            choices=tuple(options.values()),
        )


def _is_table(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl" and has_field(path, "medical_task")


def _texts(record: Record, field: str, key: str) -> list[str]:
    """Read a list of texts (the Hub's copy) or of objects that hold them (the repository's)."""
    listed = record.raw(field)
    return [
        record.as_text(field, value.get(key) if isinstance(value, dict) else value)
        for value in (listed if isinstance(listed, list) else [listed])
    ]


def _options(record: Record) -> dict[str, str]:
    listed: Any = record.raw("options")
    if isinstance(listed, dict):
        pairs = [(key, record.as_text("options", value)) for key, value in listed.items()]
    else:
        pairs = [
            *zip(*(_texts(record, "options", key) for key in ("letter", "content")), strict=True)
        ]
    options = dict(sorted(pairs))
    is_lettered = [*options] == [*ascii_uppercase[: len(pairs)]]
    if len(pairs) < 2 or not is_lettered or not all(options.values()):
        raise record.problem("'options' should be two or more texts, lettered from A; correct it")
    return options
