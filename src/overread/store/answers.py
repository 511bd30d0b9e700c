"""One model's answers, kept by request across runs."""

import time
from typing import Any, Self

from overread.hashing import digest
from overread.store.store import Store
from overread.tables import Row, make_table

# The most work that a killed run can lose.
SAVE_EVERY_S = 20.0


class AnswerCache:
    def __init__(self, store: Store, identity: dict[str, Any]) -> None:
        self._store = store
        self._prefix = f"answers/{digest(identity)}"
        stored = store.read("answers", store.cached(self._prefix)).to_pydict()
        self._columns = list(stored)
        # Tuples, since a million dicts would take a gigabyte.
        self._known = dict(
            zip(stored["request_id"], zip(*stored.values(), strict=True), strict=True)
        )
        self._unsaved: list[Row] = []
        self._saved_at = time.monotonic()

    def get(self, request_id: str) -> Row | None:
        values = self._known.get(request_id)
        return None if values is None else dict(zip(self._columns, values, strict=True))

    def add(self, answer: Row) -> Row:
        """Keep an answer, unless it failed or the request has one. Returns the one that stands."""
        if earlier := self.get(answer["request_id"]):
            return earlier
        if answer["status"] == "ok":
            self._known[answer["request_id"]] = tuple(answer[name] for name in self._columns)
            self._unsaved.append(answer)
            if time.monotonic() - self._saved_at >= SAVE_EVERY_S:
                self._save()
        return answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    def _save(self) -> None:
        if self._unsaved:
            self._store.write(self._prefix, make_table("answers", self._unsaved))
        self._unsaved, self._saved_at = [], time.monotonic()
