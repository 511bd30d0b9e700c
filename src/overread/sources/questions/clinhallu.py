"""Read ClinHallu (arXiv:2606.14697): files of gold traces, and the pictures of four VQA sets."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from string import ascii_uppercase
from typing import ClassVar, NamedTuple

from PIL import Image

from overread.config.section import ConfigPath
from overread.core.errors import BadInputError
from overread.core.facts import STUDY, Fact
from overread.core.hashing import digest
from overread.core.spreadsheets import column_key
from overread.imaging.film import SUFFIXES, read_film
from overread.imaging.film_names import film_key, path_parts
from overread.imaging.montage import montage
from overread.language.trace_format import (
    ANSWER,
    HEADER,
    KNOWLEDGE,
    REASONING,
    VISUAL,
    is_enough,
    states_answer,
)
from overread.sources import Entry, Listing, Reject, Source, films
from overread.sources.memo import Memo
from overread.sources.questions.records import Record, has_field, read_lines, read_records
from overread.sources.questions.source import SPLITS
from overread.sources.walk import walk

_SECTIONS = {VISUAL: "visual_recognition", KNOWLEDGE: "knowledge_recall", REASONING: "reasoning"}
_LETTER = re.compile(r"\(?([A-Z])(?:[.):]\s*|$)")
_MAX_PICTURES = 9

_SPLIT_FOLDERS = {"val": "validate", "validation": "validate", **{name: name for name in SPLITS}}
_SETS = ("vqarad", "pathvqa", "medxpertqa", "medframeqa")


class _Trace(NamedTuple):
    record: Record
    facts: dict[str, str]
    # The set, the split and the pictures' names. Each split numbers its pictures afresh.
    shown: tuple[str, str | None, tuple[str, ...]]


class ClinHallu(Source):
    modality: ClassVar[str] = "picture"
    annotations: ClassVar[str] = "trace"
    layout: ClassVar[str] = "gold_cot.jsonl, or folders that have one"
    hints: ClassVar[tuple[str, ...]] = ('images = "data"  # if the pictures lie elsewhere',)

    restricted: bool = False
    images: ConfigPath | None = None
    """The folder of the pictures, if they are not under `path`."""

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        return any(map(_is_gold, files))

    def list_studies(self, memo: Memo) -> Listing:
        listing = Listing()
        by_shown, paths = defaultdict(list), defaultdict(set)
        for trace in self._traces(listing):
            by_shown[trace.shown].append(trace)
            for parts in map(path_parts, _texts(trace.record, "images")):
                paths[*trace.shown[:2], parts[-1]].add(parts)
        if self.images and not self.images.is_dir():
            raise BadInputError(
                self.images, "is not a folder; set 'images' to that of the pictures"
            )
        pictures = PictureIndex(
            self.images or self.path, (shown[0] for shown in by_shown), listing.rejects
        )
        by_files: dict[tuple[str, ...], list[_Trace]] = defaultdict(list)
        for (topic, split, names), traces in by_shown.items():
            asked = [(trace.facts["question"], trace.facts[ANSWER]) for trace in traces]
            try:
                if any(len(paths[topic, split, film_key(name)]) > 1 for name in names):
                    raise traces[0].record.problem(
                        "another record's picture has its name, in another folder; rename one"
                    )
                files = [pictures.find(name, topic, split, asked) for name in names]
            except BadInputError as error:
                listing.rejects.append(Reject.of(error))
                continue
            if all(files):
                by_files[tuple(map(str, files))] += traces
            else:
                missing = names[files.index(None)]
                listing.rejects.append(films.missing_film(missing, traces[0].record.path))
        listing.entries += (self._entry(files, traces) for files, traces in by_files.items())
        return listing

    def _entry(self, files: tuple[str, ...], traces: list[_Trace]) -> Entry:
        # VQA-RAD's own folder has one picture for the questions of both splits.
        splits = {trace.shown[1] for trace in traces}
        wanted = (self.split or "test").lower()
        split = next(name for name in (wanted, *SPLITS, traces[0].shown[1]) if name in splits)
        kept = [trace for trace in traces if wanted == "all" or trace.shown[1] == split]
        topic, first_split, names = min(trace.shown for trace in traces if trace.shown[1] == split)
        patient = "/".join(filter(None, (topic, first_split, film_key(names[0]))))
        study = patient if len(names) == 1 else f"{patient}+{digest(names)[:8]}"
        details = {"traces": [trace.facts for trace in kept]}
        return Entry(study, patient, {"film": list(files)}, split, details)

    def _traces(self, listing: Listing) -> Iterator[_Trace]:
        paths = [path for _, files in walk(self.path, []) for path in files if _is_gold(path)]
        if not paths:
            raise BadInputError(self.path, "has no gold_cot.jsonl; give the folder that holds it")
        traces: dict[object, list[_Trace]] = {}
        for record in (record for path in paths for record in read_lines(path, listing.rejects)):
            try:
                trace = _read(record)
            except BadInputError as error:
                listing.rejects.append(Reject.of(error))
                continue
            key = trace.shown, trace.facts["question"], trace.facts.get("options")
            traces.setdefault(key, []).append(trace)
        repeated = 0
        for first, *again in traces.values():
            if len({trace.facts[ANSWER].casefold() for trace in (first, *again)}) > 1:
                cause = "another record answers its question differently; keep one"
                listing.rejects.append(Reject.of(first.record.problem(cause)))
            else:
                repeated += len(again)
                yield first
        listing.count(repeated, "records repeat another's question, and are asked once")

    def open_scan(self, entry: Entry) -> Image.Image:
        paths = entry.paths("film")
        return montage([read_film(path, chest_only=False, keeps_colour=True) for path in paths])

    def read_facts(self, entry: Entry, scan: Image.Image) -> list[Fact]:
        return [
            Fact(STUDY, "pictures", float(len(entry.files["film"])), "table"),
            *(
                Fact(f"trace:{number}", name, value, "table")
                for number, trace in enumerate(entry.details["traces"], start=1)
                for name, value in trace.items()
            ),
        ]


def _is_gold(path: Path) -> bool:
    return path.name.lower() in ("gold_cot.jsonl", "gold_cot.jsonl.gz")


def _read(record: Record) -> _Trace:
    facts = {"question": record.need("question"), ANSWER: record.need("answer")}
    facts["topic"] = record.get("source").lower() or "published"
    for name, field in _SECTIONS.items():
        text = facts[name] = record.as_text(field, _inside(record.raw("gold_cot"), field, "text"))
        if not is_enough(name, text) or HEADER.search(text):
            raise record.problem(f"gold_cot.{field}.text is no section of three words; correct it")
        if name != REASONING and states_answer(text, facts[ANSWER]):
            raise record.problem(f"gold_cot.{field}.text states the answer; reword or remove it")
    if options := _texts(record, "options"):
        facts |= _keyed(record, options)
    if not is_enough(ANSWER, facts[ANSWER]) or HEADER.search(facts[ANSWER]):
        raise record.problem("its answer has no word, or holds a header; correct it")
    names = [PurePosixPath(name.replace("\\", "/")).name for name in _texts(record, "images")]
    if not 0 < len(names) <= _MAX_PICTURES:
        raise record.problem(f"'images' should name 1 to {_MAX_PICTURES} pictures; correct it")
    split = record.get("split").lower()
    split = next((name for name in SPLITS if split[:3] == name[:3]), split)
    return _Trace(record, facts, (facts["topic"], split or None, tuple(names)))


def _inside(value: object, *keys: str) -> object:
    """Look up nested keys. A section may be plain text in place of an object with `text`."""
    for key in keys:
        if isinstance(value, dict):
            value = {column_key(name): member for name, member in value.items()}.get(
                column_key(key)
            )
        elif key != "text":
            return None
    return value


def _texts(record: Record, field: str) -> list[str]:
    listed = record.raw(field) or (record.raw("image") if field == "images" else None) or []
    if isinstance(listed, dict):
        listed = [listed[key] for key in sorted(listed)]
    return [
        record.as_text(field, value) for value in (listed if isinstance(listed, list) else [listed])
    ]


def _keyed(record: Record, options: list[str]) -> dict[str, str]:
    """Return the options without their letters, and the right one's letter."""
    letters = ascii_uppercase[: len(options)]
    marks = [_LETTER.match(option) for option in options]
    if "".join(mark[1] if mark else "" for mark in marks) == letters:
        options = [
            option[mark.end() :] for option, mark in zip(options, marks, strict=True) if mark
        ]
    answer = record.need("answer")
    by_text = [
        letter
        for letter, text in zip(letters, options, strict=False)
        if text.lower() == answer.lower()
    ]
    marked = _LETTER.match(answer)
    said = {record.get("answer_letter").upper(), *(by_text or [marked[1] if marked else ""])} - {""}
    if len(said) != 1 or len(letters) != len(options) or not said < set(letters):
        raise record.problem("its answer is not exactly one of its options; correct it")
    return {"options": json.dumps(options, ensure_ascii=False), ANSWER: said.pop()}


class PictureIndex:
    """Finds the picture that a published trace names."""

    def __init__(self, root: Path, topics: Iterable[str], rejects: list[Reject]) -> None:
        self._root, self._topics = root, {*_SETS, *map(column_key, topics)}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._tables: list[Path] = []
        for _, files in walk(root, rejects):
            self._tables += (path for path in files if has_field(path, "image_organ"))
            for path in (path for path in files if path.name.lower().endswith(SUFFIXES)):
                self._by_name[film_key(path.name)].append(path)

    def find(
        self, name: str, topic: str, split: str | None, asked: Sequence[tuple[str, str]]
    ) -> Path | None:
        """Find a picture by name. `asked` holds the questions about it, with their answers."""
        named = self._by_name.get(film_key(name), [])
        candidates = [path for path in named if not split or self._split_of(path) in (None, split)]
        # A picture that lies under another set's name is that set's.
        places = {path: column_key(str(path.relative_to(self._root))) for path in candidates}
        candidates = [path for path in candidates if column_key(topic) in places[path]] or [
            path
            for path in candidates
            if not any(known_topic in places[path] for known_topic in self._topics)
        ]
        if not candidates and column_key(topic) == "vqarad":
            # The traces number these pictures afresh, so the set's own names go by the questions.
            names = set.intersection(*(self._vqa_rad[_key(*pair)] for pair in asked))
            if len(names) > 1:
                cure = "give the converted pictures as 'images'"
                raise BadInputError(name, f"its questions fit {len(names)} of VQA-RAD's; {cure}")
            candidates = self._by_name.get(names.pop(), []) if names else []
        if len(candidates) > 1:
            raise BadInputError(
                candidates[0], f"has the same name as {candidates[1]}; move one away"
            )
        return candidates[0] if candidates else None

    def _split_of(self, path: Path) -> str | None:
        folders = reversed(path.relative_to(self._root.parent).parts[:-1])
        ends = (folder.lower().replace("_", "-").rpartition("-")[2] for folder in folders)
        return next((_SPLIT_FOLDERS[end] for end in ends if end in _SPLIT_FOLDERS), None)

    @cached_property
    def _vqa_rad(self) -> dict[tuple[str, str], set[str]]:
        names = defaultdict(set)
        for table in self._tables:
            for record in read_records(table, ("image_name", "question", "answer")):
                picture = film_key(record.get("image_name"))
                names[_key(record.get("question"), record.get("answer"))].add(picture)
        return names


def _key(question: str, answer: str) -> tuple[str, str]:
    return column_key(question), column_key(answer)
