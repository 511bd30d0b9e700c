"""One model's answers, kept by request across runs."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from overread.core.answers import Answer
from overread.core.hashing import digest
from overread.core.schemas import make_table
from overread.store.store import Store


def answers_prefix(identity: dict[str, Any]) -> str:
    return f"answers/{digest(identity)}"


class AskedFor(NamedTuple):
    """The first asker of a request. Other patients' items can share it, if it has no picture."""

    asked_for_patient: str | None = None
    asked_for_item: str | None = None


def _is_blank(row: Mapping[str, Any]) -> bool:
    """An endpoint's empty reply is more often the server's fault than the model's answer."""
    is_empty = row["text"] == "" and not row["is_cut_off"]
    return is_empty and row["scoring_path"] == "logprobs"


class AnswerCache:
    """`save_seconds` is the most work that a killed process can lose."""

    def __init__(self, store: Store, identity: dict[str, Any], save_seconds: float = 0) -> None:
        self._store = store
        self._prefix = answers_prefix(identity)
        self._stored = store.read("answers", store.cached(self._prefix))
        self._save_seconds = save_seconds
        self._unsaved: dict[str, Answer] = {}
        self._asked_for: dict[str, AskedFor] = {}
        self._saved_at = time.monotonic()

    def find(self, request_ids: Iterable[str]) -> dict[str, Answer]:
        if not (wanted := set(request_ids)):
            return {}
        found = self._stored.filter(pc.field("request_id").isin(pa.array(wanted, pa.string())))
        found = found.drop_columns(AskedFor._fields)
        # Two pods can answer one request, to the last bits apart. Every reader takes the same.
        rows = found.sort_by([("p_true", "ascending"), ("text", "ascending")]).to_pylist()
        # A reply that was followed up is stored again with its second reply.
        rows.sort(key=lambda row: row["second_reply"] is not None)
        rows = [row for row in rows if not _is_blank(row)]
        unsaved = {key: self._unsaved[key] for key in wanted.intersection(self._unsaved)}
        stored = {row.pop("request_id"): Answer(**row) for row in rows}
        followed = {key: own for key, own in unsaved.items() if own.second_reply is not None}
        return unsaved | stored | followed

    def add(
        self, answers: Mapping[str, Answer], asked_for: Mapping[str, AskedFor] | None = None
    ) -> None:
        """Keep those that another try would not change."""
        self._asked_for |= asked_for or {}
        self._unsaved |= {
            key: own for key, own in answers.items() if own.status in ("ok", "refused")
        }
        if time.monotonic() - self._saved_at >= self._save_seconds:
            self.save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def save(self) -> None:
        if self._unsaved:
            rows = (
                {
                    "request_id": key,
                    **vars(answer),
                    **self._asked_for.get(key, AskedFor())._asdict(),
                }
                for key, answer in self._unsaved.items()
            )
            self._store.write(self._prefix, table := make_table("answers", rows))
            self._stored = pa.concat_tables([self._stored, table], promote_options="default")
        self._unsaved, self._asked_for, self._saved_at = {}, {}, time.monotonic()
