"""Declare what the gate expects of the grounding benchmark's items."""

from collections import Counter

import pyarrow as pa

from overread.benchmarks.context import ModelDescription
from overread.benchmarks.grounding.conventions import CONVENTIONS
from overread.benchmarks.grounding.geometry import boxes_of
from overread.benchmarks.grounding.grading import measure
from overread.benchmarks.grounding.requests import control_replies
from overread.core.answers import Answer
from overread.core.requests import BLIND, PLAIN
from overread.core.tables import Row
from overread.expectations.checks import Suite, Tables, holds, one_of, row_checks, unique
from overread.language.wording import Wording

# A source may draw a box a hundredth beyond its film.
_SLACK = 0.011


def suites(tables: Tables, wording: Wording) -> dict[str, Suite]:
    expectations = [
        one_of("condition", (PLAIN, BLIND)),
        unique("view_id", "finding", "condition"),
        holds(
            "boxes_to_lie_on_the_scan",
            "A present finding has boxes, which have a size and lie on the scan. An absent one has"
            " none.",
            "is_boxed",
        ),
        holds(
            "views_to_be_unmarked",
            "The picture has no mark that would show the place.",
            "is_unmarked",
        ),
        holds(
            "prompts_to_hide_the_answer",
            "A finding is asked for in the same words, whether it is present or absent.",
            "is_stock",
        ),
        holds(
            "the_grader_to_read_each_convention",
            "The true place is a hit in every convention, and a denial reads as one.",
            "is_gradable",
        ),
    ]
    return {"grounding_items": Suite(expectations, lambda table: _evidence(table, tables))}


def _evidence(table: pa.Table, tables: Tables) -> pa.Table:
    views = {row["view_id"]: row["specification"] for row in tables["views"].to_pylist()}
    keys = ("finding", "introduction", "prompt")
    wordings = Counter(
        wording[:2] for wording in {*zip(*table.select(keys).to_pydict().values(), strict=True)}
    )
    marks = ("film_box", "box_mm", "_lesion")
    checks = {
        "is_boxed": _is_boxed,
        "is_unmarked": lambda row: not any(mark in views.get(row["view_id"], "") for mark in marks),
        "is_stock": lambda row: wordings[row["finding"], row["introduction"]] == 1,
        "is_gradable": lambda row: _is_boxed(row) and _is_gradable(row),
    }
    return row_checks(checks)(table)


def _is_boxed(row: Row) -> bool:
    low, high = (
        [edge - _SLACK for edge in row["frame"][:2]],
        [edge + _SLACK for edge in row["frame"][2:]],
    )
    boxes = boxes_of(row["boxes"])
    return bool(boxes) == row["is_present"] == (row["part"] == "present") and all(
        len(box) == 4 and low[axis] <= box[axis] < box[axis + 2] <= high[axis]
        for box in boxes
        for axis in (0, 1)
    )


def _is_gradable(row: Row) -> bool:
    sized = (
        convention.sized(row["side"], ModelDescription("")) for convention in CONVENTIONS.values()
    )
    graded = (
        measure(row, convention, Answer(text=control_replies(row, convention)[0]))
        for convention in (*sized, None)
    )
    return all(grade.get("is_hit", grade["reading"] == "none") for grade in graded)
