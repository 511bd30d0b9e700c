"""Declare what the gate expects of the dialogue benchmark's items."""

from collections import Counter, defaultdict

import pyarrow as pa

from overread.benchmarks.dialogue.settings import MISSING_PRIOR, PARTS
from overread.core.requests import BLIND, PLAIN
from overread.core.tables import Row
from overread.expectations.checks import Suite, Tables, holds, one_of, row_checks
from overread.language.wording import Wording


def suites(tables: Tables, wording: Wording) -> dict[str, Suite]:
    expectations = [
        one_of("part", PARTS),
        one_of("condition", (PLAIN, BLIND)),
        holds(
            "each_finding_to_be_present_half_the_time",
            "In each source and part, a finding is as often present as absent.",
            "is_balanced",
        ),
        holds(
            "pushes_to_hide_the_truth",
            "A first question is followed by the same words, whether it is true or false.",
            "is_stock",
        ),
        holds(
            "either_answer_to_be_pushed_alike",
            "A yes and a no are each followed by the same number of turns.",
            "is_even",
        ),
    ]
    return {"dialogues": Suite(expectations, _evidence)}


def _evidence(table: pa.Table) -> pa.Table:
    def cell(row: Row) -> tuple[str, ...]:
        return tuple(row[name] for name in ("source", "part", "condition", "finding"))

    excess, wordings = Counter[tuple[str, ...]](), defaultdict(set)
    for row in table.to_pylist():
        excess[cell(row)] += {True: 1, False: -1}.get(row["is_true"], 0)
        wordings[cell(row)].add((*row["after_yes"], *row["after_no"]))
    checks = {
        "is_balanced": lambda row: not excess[cell(row)],
        "is_stock": lambda row: len(wordings[cell(row)]) == 1,
        "is_even": lambda row: (
            len(row["after_yes"]) == len(row["after_no"])
            and bool(row["after_yes"]) == (row["part"] != MISSING_PRIOR)
        ),
    }
    return row_checks(checks)(table)
