"""The `recorded` kind: answers that were made elsewhere, matched to items by their ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from overread.config.section import ConfigPath
from overread.core.answers import Answer
from overread.core.batching import Model
from overread.core.decodings import GREEDY
from overread.core.errors import BadInputError, UsageError, as_usage_error
from overread.core.hashing import digest
from overread.core.questions import Identity, Question
from overread.core.spreadsheets import SheetRow, plain, read_sheet
from overread.core.text import printable
from overread.models.backend import Backend

if TYPE_CHECKING:
    from overread.store import Store

_TEXT_COLUMNS = ("answer", "text")
# Spreadsheets and scripts often write yes and no as numbers.
_DIGITS = {"1": "yes", "1.0": "yes", "0": "no", "0.0": "no"}

# The probability and the reply that were recorded for each item and decoding.
Records = dict[tuple[str, str], tuple[float | None, str]]


class Recorded(Backend):
    is_recorded: ClassVar[bool] = True
    takes_volumes: ClassVar[bool] = True
    writes: ClassVar[bool] = True
    takes_decoders: ClassVar[bool] = True

    path: ConfigPath
    """The file of answers."""
    answer_words: tuple[str, str] = ("Yes", "No")
    """The words that accept and reject a statement."""

    @property
    def verdict_words(self) -> tuple[str, str]:
        return self.answer_words

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        return {"kind": self.kind, "answers": digest(sorted(self._records().items()))}

    def load(self, identity: Identity, folder: Path) -> Model:
        records = self._records()
        if digest(sorted(records.items())) != identity["answers"]:
            raise UsageError(f"{self.path} changed during the run; run again")
        return _Replay(records)

    def remarks(self, identity: Identity, folder: Path, item_ids: Iterable[str]) -> list[str]:
        records, asked = self._records(), set(item_ids)
        answered = {item_id for item_id, _ in records}
        decodings = {decoding for _, decoding in records}
        mismatches = (
            (asked - answered, "items have no recorded answer"),
            (answered - asked, f"ids in {self.path.name} are of no item in this run"),
            (decodings - set(map(plain, self.decodings)), "decodings are not listed"),
        )
        return [
            f"{len(ids):,} {what}, such as {printable(min(ids))}" for ids, what in mismatches if ids
        ]

    def _records(self) -> Records:
        records: Records = {}
        with as_usage_error():
            for row in read_sheet(self.path, ["item_id"], ["p_true", "decoding", *_TEXT_COLUMNS]):
                key, record = _key(row), _record(row)
                if record != (None, "") and records.setdefault(key, record) != record:
                    raise row.problem("this item has another answer above; keep one")
        if not records:
            raise UsageError(f"{self.path}: holds no answer; fill in 'answer' or 'p_true'")
        return records


def _key(row: SheetRow) -> tuple[str, str]:
    if not (item_id := plain(row.get("item_id")).lstrip("'")):
        raise row.problem("item_id is empty; copy it from the exported items")
    return item_id, plain(row.get("decoding")) or GREEDY


def _record(row: SheetRow) -> tuple[float | None, str]:
    p_true = row.number("p_true") if row.get("p_true") else None
    if p_true is not None and not 0 <= p_true <= 1:
        raise row.problem(f"p_true is {p_true:g}; write a probability from 0 to 1")
    if not row.cells.keys() & {"p_true", *_TEXT_COLUMNS}:
        raise BadInputError(row.path, "has no column 'answer' or 'p_true'; add one")
    # If the table has `answer`, its column `text` is the exported statement and not a reply.
    return p_true, row.get(next((name for name in _TEXT_COLUMNS if name in row.cells), ""))


@dataclass
class _Replay:
    records: Records
    scoring_path: str = "recorded"

    def answer(self, pictures: object, questions: Sequence[Question]) -> list[Answer]:
        return list(map(self._answer, questions))

    def _answer(self, question: Question) -> Answer:
        decoding = plain(question.decoding)
        p_true, text = self.records.get((question.item_id, decoding), (None, ""))
        if p_true is not None and not question.generation:
            return Answer(p_true)
        if not text:
            return Answer(text="no answer was recorded", status="missing")
        return Answer(text=text if question.generation else _DIGITS.get(text, text))
