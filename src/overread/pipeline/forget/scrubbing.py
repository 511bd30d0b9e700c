"""A table or a JSON record, without what it held of some patients."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from overread.pipeline.forget.footprint import KEYS, QUOTING, Footprint
from overread.pipeline.forget.shards import distinct, is_among
from overread.sources.patients import plain_id

_GONE = "[forgotten]"
# Columns and keys in which a message may name a study or a file.
_MESSAGES = ("error", "message", "notices", "caveats")
# These name another study than the row's own, and the row stays.
POINTERS = ("partner_study_id", "duplicate_of")
_PATIENTS = re.compile(r"\bpatients\s*=\s*\[[^\]]*\]")
COLUMNS = (
    *(*KEYS, *QUOTING, *POINTERS, *_MESSAGES),
    *("pixel_hash", "pictures_key", "entry", "stamp", "header", "source", "path", "reason"),
)


@dataclass(frozen=True)
class Scrubber:
    found: Footprint
    # The pictures that other patients' views have. Any other may be theirs.
    kept_pixels: set[str]
    # The new key of each shard that has been written anew.
    moved: Mapping[str, str]

    @cached_property
    def _mentions(self) -> re.Pattern[str]:
        return self.found.mentions()

    @cached_property
    def _ids(self) -> set[str]:
        return {each for name in (*KEYS, "image_hash") for each in self.found.values[name]}

    def table(self, name: str, table: pa.Table) -> pa.Table:
        table = table.filter(pc.invert(self._theirs(name, table)))
        for at, column in enumerate(table.column_names):
            is_due = (
                column in (*POINTERS, *_MESSAGES, "pictures_key") and table[at].type == pa.string()
            )
            if is_due and (changes := self._changes(column, distinct(table[at]))):
                values = [changes.get(each, each) for each in table[at].to_pylist()]
                table = table.set_column(at, column, pa.array(values, pa.string()))
        return table

    def _changes(self, column: str, values: set[str]) -> dict[str, str | None]:
        if column in POINTERS:
            return dict.fromkeys(values & self._ids)
        return {each: new for each in values if (new := self.record(each, column)) != each}

    def _theirs(self, name: str, table: pa.Table) -> Any:
        values = self.found.values
        if name == "embeddings":
            return pc.invert(is_among(table["pixel_hash"], self.kept_pixels))
        if name in ("listing", "headers", "rejects"):
            return pa.array([self._is_theirs(row) for row in table.to_pylist()], pa.bool_())
        mask = self.found.rows_in(table)
        if name == "answers" or set(table.column_names).isdisjoint(KEYS):
            for column in set(table.column_names).intersection(QUOTING):
                mask = pc.or_(mask, is_among(table[column], values["quotation"]))
        return mask

    def _is_theirs(self, row: dict[str, str]) -> bool:
        values = self.found.values
        if "entry" in row:
            entry = json.loads(row["entry"])
            return json.dumps([entry["patient"], entry["files"]]) in values["listed"]
        is_of_source = "source" not in row or any(
            each.startswith(f"{row['source']}:") for each in values["patient_id"]
        )
        return is_of_source and any(map(self._mentions.search, row.values()))

    def record(self, value: Any, key: str = "") -> Any:
        # A model's identity is the address of its answers.
        if key in ("models", "judge") and isinstance(value, dict):
            return value
        if isinstance(value, dict):
            return {k: self.record(own, k) for k, own in value.items() if k not in self._ids}
        if isinstance(value, list):
            return [self.record(each, key) for each in value if not self._names_them(each, key)]
        if key == "config_text":
            return _PATIENTS.sub(self._without_them, value)
        if isinstance(value, str):
            return (
                self._mentions.sub(_GONE, value)
                if key in _MESSAGES
                else self.moved.get(value, value)
            )
        return value

    def _names_them(self, value: object, key: str) -> bool:
        if key != "patients":
            return isinstance(value, str) and value in self._ids
        source, _, patient = str(value).rpartition(":")
        return any(
            source in ("", own) and plain_id(patient) == plain_id(theirs)
            for own, theirs in (each.split(":", 1) for each in self.found.values["patient_id"])
        )

    def _without_them(self, found: re.Match[str]) -> str:
        try:
            listed = tomllib.loads(found[0])["patients"]
        except tomllib.TOMLDecodeError:  # it is in a comment
            return self._mentions.sub(_GONE, found[0])
        kept = self.record(listed, "patients")
        return found[0] if kept == listed else f"patients = {json.dumps(kept)}"
