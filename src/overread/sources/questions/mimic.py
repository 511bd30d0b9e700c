"""Read MIMIC-Ext-CXR-VQA (Bae et al., NeurIPS 2023): questions about MIMIC-CXR-JPG's films."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from overread.config.section import SourcePath
from overread.core.errors import BadInputError
from overread.imaging.film_names import film_key
from overread.sources import Listing, Reject, films
from overread.sources.memo import Memo
from overread.sources.mimic.companions import read_ms_cxr
from overread.sources.questions import boxes
from overread.sources.questions.records import Record, has_field, read_records
from overread.sources.questions.source import SourceQuestion, VqaSource, split_files, split_of

_FIELDS = ("image_id", "subject_id", "question", "semantic_type", "answer")
_SEXES = {"m": "male", "f": "female"}


class MimicCxrVqa(VqaSource):
    modality: ClassVar[str] = "cxr"
    collection: ClassVar[str] = "mimic"
    layout: ClassVar[str] = "test.json, and the films of MIMIC-CXR-JPG there or under 'images'"
    hints: ClassVar[tuple[str, ...]] = (
        'images = "path/to/mimic-cxr-jpg"  # needed, unless the films are under path',
        'ms_cxr = "path/to/ms-cxr"  # reference boxes, for ARCD',
        *VqaSource.hints,
    )

    images: SourcePath | None = None
    """The folder of MIMIC-CXR-JPG."""
    ms_cxr: SourcePath | None = None
    """The folder of MS-CXR, for boxes."""

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        # The pre-release files, whose names start with _, have no answers.
        return any(has_field(path, "semantic_type") for path in files if path.name[0] != "_")

    def records(self, listing: Listing) -> Iterator[Record]:
        for path in split_files(self.path):
            yield from read_records(path, _FIELDS)

    def question(self, record: Record) -> SourceQuestion:
        if (kind := record.need("semantic_type").lower()) not in ("verify", "choose", "query"):
            raise record.problem("'semantic_type' is not verify, choose or query; correct it")
        listed, topic = record.raw("answer"), record.get("content_type").lower()
        if isinstance(listed, list):
            answers = [record.as_text("answer", answer) for answer in listed]
        else:
            answers = [record.need("answer")]
        if kind == "verify" and [answer.lower() for answer in answers] not in (["yes"], ["no"]):
            raise record.problem("a verify question's answer is not one yes or no; correct it")
        if topic == "gender":
            answers = [_SEXES.get(answer.lower(), answer) for answer in answers]
        return SourceQuestion(
            record,
            film_key(record.need("image_id")),
            patient=record.need("subject_id"),
            split=split_of(record.path),
            text=record.need("question"),
            answer=", ".join(answers) if answers else "none",
            is_closed=kind != "query",
            name=record.get("idx"),
            topic=topic,
            options=_options(record) if kind == "choose" and topic != "gender" else (),
        )

    def pictures(self, listing: Listing) -> dict[str, str]:
        if on_disk := films.index_films(self.images or self.path, listing.rejects):
            return on_disk
        raise BadInputError(
            self.images or self.path, "holds no film; set 'images' to the folder of MIMIC-CXR-JPG"
        )

    def add_boxes(
        self, listing: Listing, asked: dict[str, list[SourceQuestion]], memo: Memo
    ) -> None:
        drawn = read_ms_cxr(self.ms_cxr, listing.rejects) if self.ms_cxr else {}
        for entry in (entry for entry in listing.entries if entry.study in asked):
            entry.details.update(drawn.get(entry.study, {}))
            records = [
                question.record for question in asked[entry.study] if question.record.raw("bbox")
            ]
            try:
                if records and (size := boxes.size_of(entry, memo)):
                    given = [box for record in records for box in _boxes(record)]
                    entry.details.update(boxes.as_details(records[0].path, given, size))
            except BadInputError as error:
                listing.rejects.append(Reject(error.path, f"film {entry.study}: {error.reason}"))


def _options(record: Record) -> tuple[str, ...]:
    """Return the values of the template's only argument that has several."""
    arguments = record.raw("template_arguments")
    maps = arguments.values() if isinstance(arguments, dict) else ()
    several = [argument for argument in maps if isinstance(argument, dict) and len(argument) > 1]
    values = several[0].values() if len(several) == 1 else ()
    return tuple(record.as_text("template_arguments", value) for value in values)


def _boxes(record: Record) -> Iterator[boxes.Box]:
    given = record.raw("bbox")
    for box in given if isinstance(given, list) and isinstance(given[0], list) else [given]:
        if (corners := boxes.four_numbers(box)) is None:
            raise record.problem("'bbox' should be [x1, y1, x2, y2], or a list of them; correct it")
        yield "region", corners
