"""A source and a benchmark as they were written against the release. Leave this file as it is."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pyarrow as pa
from PIL import Image

from overread.benchmarks import Brief, Built, Items, steps
from overread.errors import BadInputError
from overread.facts import STUDY, Fact
from overread.sources import Entry, Listing, Source


class Archive(Source):
    modality: ClassVar[str] = "cxr"
    layout: ClassVar[str] = "PNG files"

    def list_studies(self, memo):
        paths = sorted(self.path.glob("*.png"))
        return Listing([Entry(path.stem, path.stem, {"film": [str(path)]}) for path in paths])

    def open_scan(self, entry):
        if entry.study.endswith("1_000"):
            raise BadInputError(entry.first_file, "is a one; leave it out")
        return Image.open(entry.first_file).convert("L")

    def read_facts(self, entry, scan):
        return [Fact(STUDY, "projection", ("pa", "ap")[int(entry.study[:8]) % 2], "table")]


class Mri(Archive):
    modality: ClassVar[str] = "mri"


def build(studies, brief: Brief) -> Built:
    """The step benchmark's statements, under other ids."""
    built = steps.build(studies, replace(brief, settings=None))

    def items_of(study):
        items = built.items_of(study)
        ids = ("item_id", "plain_item_id", "pair_id")
        rows = [
            {**row, "benchmark": "strict", **{name: f"s{row[name]}" for name in ids}}
            for row in items.statements
        ]
        return Items(rows, items.views)

    return Built([{**row, "benchmark": "strict"} for row in built.claim_counts], items_of)


def grade(answered):
    """It passes no false statement, whatever the answer."""
    is_true = answered["is_true"].to_numpy()
    is_right = np.where(is_true, answered["p_true"].to_numpy() > 0.5, False)
    return pa.array(np.where(is_right, "correct", np.where(is_true, "miss", "hallucination")))
