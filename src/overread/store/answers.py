"""Cache one model's answers by request, across runs."""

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
    """The patient and item that a request was first made for.

    Other patients' items can share a request, if it has no picture.
    """

    asked_for_patient: str | None = None
    asked_for_item: str | None = None


def _is_blank(row: Mapping[str, Any]) -> bool:
    """Tell whether an endpoint's reply is empty, which is usually the server's fault."""
    is_empty = row["text"] == "" and not row["is_cut_off"]
    return is_empty and row["scoring_path"] == "logprobs"


class AnswerCache:
    """One model's cached answers. A killed process loses at most `save_seconds` of work."""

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
        matching = self._stored.filter(pc.field("request_id").isin(pa.array(wanted, pa.string())))
        matching = matching.drop_columns(AskedFor._fields)
        # Two pods' answers to one request can differ in the last bits, so all readers sort alike.
        rows = matching.sort_by([("p_true", "ascending"), ("text", "ascending")]).to_pylist()
        # A reply that was followed up is stored again with its second reply.
        rows.sort(key=lambda row: row["second_reply"] is not None)
        rows = [row for row in rows if not _is_blank(row)]
        unsaved = {key: self._unsaved[key] for key in wanted.intersection(self._unsaved)}
        stored = {row.pop("request_id"): Answer(**row) for row in rows}
        followed = {
            key: answer for key, answer in unsaved.items() if answer.second_reply is not None
        }
        return unsaved | stored | followed

    def add(
        self, answers: Mapping[str, Answer], asked_for: Mapping[str, AskedFor] | None = None
    ) -> None:
        """Keep the answers that another try would not change."""
        self._asked_for |= asked_for or {}
        self._unsaved |= {
            key: answer for key, answer in answers.items() if answer.status in ("ok", "refused")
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
