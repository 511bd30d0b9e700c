"""The patients who have withdrawn. The store knows each only by a salted hash of their id."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from overread.core.errors import OverreadError
from overread.core.hashing import digest
from overread.sources import Source
from overread.sources.patients import plain_id
from overread.store import Store

PREFIX = "forgotten/"
# What `overread forget` has yet to remove. It goes last.
JOURNAL = "forgetting.json"
_SALT = "forgotten.salt"
# A shorter id would be found in other patients' names. One that is padded with zeros is longer.
MIN_LENGTH, _PADDED = 4, 6


def record_forgotten(store: Store, name: str, patient: str, origins: Iterable[str]) -> None:
    store.blobs.swap(_SALT, None, secrets.token_hex(16).encode())
    hashed = digest(_salt(store), plain_id(patient))
    record = {"hash": hashed, "length": len(patient), "sources": [name, *origins]}
    store.put_json(f"{PREFIX}{digest(record)}.json", record)


def check_not_forgetting(store: Store) -> None:
    if store.blobs.stamp(JOURNAL):
        raise OverreadError("a patient is only partly forgotten; finish with 'overread forget'")


def _salt(store: Store) -> str:
    return (store.blobs.get(_SALT) or b"").decode()


@dataclass(frozen=True)
class Forgotten:
    """Those of one source, under this name or another."""

    salt: str
    hashes: frozenset[str]
    lengths: frozenset[int]

    @classmethod
    def of(cls, store: Store, name: str, source: Source) -> Self:
        records = map(store.get_json, store.keys(PREFIX))
        own = [each for each in records if {name, *source.origins} & {*each["sources"]}]
        lengths = (each["length"] for each in own if each["length"] >= MIN_LENGTH)
        return cls(_salt(store), frozenset(each["hash"] for each in own), frozenset(lengths))

    def has(self, patient: str) -> bool:
        return bool(self.hashes) and digest(self.salt, plain_id(patient)) in self.hashes

    def are_named_in(self, text: str) -> bool:
        """Whether a path or a header has one of their ids, as a word or as several."""
        words = list(re.finditer(r"[^\W_]+", text)) if self.hashes else []
        ends = {word.end() for word in words}
        spans = {word[0] for word in words if len(word[0]) >= _PADDED}
        spans.update(
            text[word.start() : word.start() + length]
            for word in words
            for length in self.lengths
            if word.start() + length in ends
        )
        return any(map(self.has, spans))
