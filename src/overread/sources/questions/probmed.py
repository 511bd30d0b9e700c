"""Read ProbMed (Yan et al., arXiv:2405.20421): true questions, each paired with a false one."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from overread.sources import Listing
from overread.sources.questions.records import Record, has_field, read_records
from overread.sources.questions.source import SourceQuestion, VqaSource, picture_path
from overread.sources.walk import need_table

_CATEGORIES = ("modality", "body_part", "abnormality", "entity", "grounding")


class ProbMed(VqaSource):
    layout: ClassVar[str] = "probmed.json or test.json, and the folder of pictures"
    hints: ClassVar[tuple[str, ...]] = ()
    question_set: ClassVar[str] = "probmed"

    restricted: bool = False

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        return any(has_field(path, "qa_type") for path in files)

    def records(self, listing: Listing) -> Iterator[Record]:
        table = need_table(self.path, "probmed.json", "probmed.json", "test.json", "*.json")
        return read_records(table, ("image", "qa_type", "question", "answer"))

    def question(self, record: Record) -> SourceQuestion:
        picture = picture_path(record.need("image"))
        kind, answer = record.need("qa_type").lower(), record.need("answer")
        if not kind.startswith(_CATEGORIES):
            raise record.problem(
                f"'qa_type' starts with none of {', '.join(_CATEGORIES)}; correct it"
            )
        if answer.lower() not in ("yes", "no"):
            raise record.problem("its answer is neither yes nor no; correct it")
        return SourceQuestion(
            record, picture, picture, "test", record.need("question"), answer, True, topic=kind
        )
