"""Remove what a table or a JSON record holds of some patients."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import tomlkit

from overread.core.patient_columns import FILES, IDS, MESSAGES, PATIENT_LISTS, POINTERS
from overread.pipeline.forget.footprint import QUOTING, Footprint
from overread.pipeline.forget.shards import distinct, is_among
from overread.sources.patients import plain_id

_GONE = "[forgotten]"
COLUMNS = (*IDS, *QUOTING, *POINTERS, *MESSAGES, *FILES, "pictures_key", "source", "reason")


@dataclass(frozen=True)
class Scrubber:
    footprint: Footprint
    # The pictures that other patients' views have. Any other may be theirs.
    kept_pixels: set[str]
    # The new key of each shard that has been written anew.
    moved: Mapping[str, str]

    @cached_property
    def _mentions(self) -> re.Pattern[str]:
        return self.footprint.mentions()

    @cached_property
    def _ids(self) -> set[str]:
        return {value for name in (*IDS, "image_hash") for value in self.footprint.values[name]}

    @cached_property
    def _sources(self) -> set[str]:
        return {patient_id.partition(":")[0] for patient_id in self.footprint.values["patient_id"]}

    def table(self, name: str, table: pa.Table) -> pa.Table:
        table = table.filter(pc.invert(self._theirs(name, table)))
        if name == "rejects" and "patient_id" not in table.column_names:
            table = self._without_unowned_words(table)
        for index, column in enumerate(table.column_names):
            is_due = (
                column in (*POINTERS, *MESSAGES, "pictures_key")
                and table[index].type == pa.string()
            )
            if is_due and (changes := self._changes(column, distinct(table[index]))):
                values = [changes.get(value, value) for value in table[index].to_pylist()]
                table = table.set_column(index, column, pa.array(values, pa.string()))
        return table

    def _without_unowned_words(self, rejects: pa.Table) -> pa.Table:
        """Blank the rejects of their sources in a shard that does not say whose each one is."""
        is_due = is_among(rejects["source"], self._sources)
        for column in ("path", "reason"):
            blanked = pc.if_else(is_due, _GONE, rejects[column])
            rejects = rejects.set_column(rejects.column_names.index(column), column, blanked)
        return rejects

    def _changes(self, column: str, values: set[str]) -> dict[str, str | None]:
        if column in POINTERS:
            return dict.fromkeys(values & self._ids)
        return {value: new for value in values if (new := self.record(value, column)) != value}

    def _theirs(self, name: str, table: pa.Table) -> Any:
        values = self.footprint.values
        if name == "embeddings":
            return pc.invert(is_among(table["pixel_hash"], self.kept_pixels))
        if name in ("listing", "headers", "rejects"):
            return pa.array([self._is_theirs(row) for row in table.to_pylist()], pa.bool_())
        mask = self.footprint.rows_in(table)
        if name == "answers" or set(table.column_names).isdisjoint(IDS):
            for column in set(table.column_names).intersection(QUOTING):
                mask = pc.or_(mask, is_among(table[column], values["quotation"]))
        return mask

    def _is_theirs(self, row: dict[str, str]) -> bool:
        values = self.footprint.values
        if "entry" in row:
            entry = json.loads(row["entry"])
            return json.dumps([entry["patient"], entry["files"]]) in values["listed"]
        if row.get("patient_id") and self._names_them(row["patient_id"], PATIENT_LISTS[0]):
            return True
        is_of_source = "source" not in row or row["source"] in self._sources
        return is_of_source and any(map(self._mentions.search, filter(None, row.values())))

    def record(self, value: Any, key: str = "") -> Any:
        # A model's identity is the address of its answers.
        if key in ("models", "judge") and isinstance(value, dict):
            return value
        if isinstance(value, dict):
            kept = (name for name in value if name not in self._ids and name != "private")
            return {name: self.record(value[name], name) for name in kept}
        if isinstance(value, list):
            return [
                self.record(element, key) for element in value if not self._names_them(element, key)
            ]
        if key == "config_text":
            return self._config(value)
        if key in MESSAGES and value in self.footprint.values["cause"]:
            return _GONE
        if isinstance(value, str):
            return (
                self._mentions.sub(_GONE, value)
                if key in MESSAGES
                else self.moved.get(value, value)
            )
        return value

    def _names_them(self, value: object, key: str) -> bool:
        if key not in PATIENT_LISTS:
            return isinstance(value, str) and value in self._ids
        source, _, patient = str(value).rpartition(":")
        return any(
            source in ("", their_source) and plain_id(patient) == plain_id(their_id)
            for their_source, their_id in (
                patient_id.split(":", 1) for patient_id in self.footprint.values["patient_id"]
            )
        )

    def _config(self, text: str) -> str:
        """Rewrite a config that names these patients anywhere, which drops its comments."""
        config = tomllib.loads(text)
        kept = self._config_value(config)
        return tomlkit.dumps(kept) if kept != config or self._mentions.search(text) else text

    def _config_value(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self._config_value(inner, name) for name, inner in value.items()}
        return self.record(value, key) if key in PATIENT_LISTS else value
