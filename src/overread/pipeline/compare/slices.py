"""Two sides' outcomes, joined by item and added up by patient."""

from collections.abc import Iterable
from dataclasses import dataclass

import duckdb
import numpy as np

from overread.core.requests import PLAIN
from overread.pipeline.compare.paired import PairedRates, PairedSkills
from overread.pipeline.compare.skills import paired_skills
from overread.store.query import literal

# Each is 0 to 1, and null where the item is not at risk of it or was not answered. `failure` is a
# wrong answer or none. The stages of an item give its rates of errors, and its final answer gives
# its accuracy.
MEASURES = {
    "hallucination": "if(can_hallucinate and is_answered, outcome = 'hallucination', null)",
    "miss": "if(can_miss and is_answered, is_miss, null)",
    "unanswered": "outcome = 'unanswered'",
    "accuracy": "if(is_stage, null, is_right)",
    "recall": "recall",
    "failure": "1 - coalesce((is_right or outcome = 'unchecked')::double, recall, 0)",
}
KEYS = ("benchmark", "condition", "source", "step", "part")
_POOLED = "(benchmark, condition, patient_id)"
_IN_DETAIL = f"""{_POOLED},
    (benchmark, condition, step, part, patient_id),
    (benchmark, condition, source, step, part, patient_id)"""
# A run of an earlier release has no `verdicts`. Its skill is that of its answered yes-or-no items.
_LATER_COLUMNS = """
    select null::boolean as is_untested,
        null::struct(topic varchar, is_present boolean, says_present boolean)[] as verdicts
    where false
"""
_EARLIER_VERDICTS = """if(
    is_answered and assessed is null and can_hallucinate != can_miss
        and (says_yes is not null or n_words is null),
    [{topic: '', is_present: can_miss, says_present: is_right = can_miss}],
    null
)"""
_COUNTS = {
    "n_shared": "a.item_id = b.item_id",
    "n_only_a": "b.item_id is null",
    "n_only_b": "a.item_id is null",
    "n_changed": "a.item_id = b.item_id and ({})".format(
        " or ".join(f"a.{name} is distinct from b.{name}" for name in MEASURES)
    ),
}


@dataclass(frozen=True)
class Slice:
    """A key is None where the cell pools over it."""

    benchmark: str
    condition: str
    source: str | None
    step: int | None
    part: str | None
    n_shared: int
    n_only_a: int
    n_only_b: int
    # Shared items with another outcome.
    n_changed: int
    # Those that have a shared item.
    measures: dict[str, PairedRates]
    # Each side's rate on all of its own items, as its marts give it.
    own_rates: dict[str, tuple[float | None, float | None]]
    has_stages: bool = False
    # Only in detail, and where the shared items can show one.
    skill: PairedSkills | None = None

    @property
    def is_pooled(self) -> bool:
        return self.source is None and self.step is None and self.part is None


def answers(outcomes: str, model: str, decoding: str, benchmarks: Iterable[str]) -> str:
    """SQL for one side. What `trained_on` or the judge left out says nothing of the model."""
    return f"""
        select item_id, patient_id, {", ".join(KEYS)}, is_stage,
            if(is_untested is null, {_EARLIER_VERDICTS}, verdicts) as verdicts,
            {", ".join(f"{sql} as {name}" for name, sql in MEASURES.items())}
        from (
            select *, if(is_answered, outcome = 'correct', null) as is_right
            from (from {outcomes} union all by name {_LATER_COLUMNS})
        )
        where model = {literal(model)} and decoding = {literal(decoding)}
            and benchmark in ({", ".join(map(literal, benchmarks))})
            and outcome not in ('excluded', 'unjudged')
    """


def paired_slices(
    connection: duckdb.DuckDBPyConnection, a: str, b: str, *, detail: bool
) -> list[Slice]:
    """Without `detail`, only what the gate needs: each benchmark's `plain` items, pooled."""
    table = connection.sql(_query(a, b, detail)).to_arrow_table()
    lists = {name: table[name] for name in table.column_names if name.endswith("_by_patient")}
    skills, cells = paired_skills(connection, a, b, KEYS, _IN_DETAIL) if detail else {}, []
    for number, row in enumerate(table.drop_columns(list(lists)).to_pylist()):
        measures = {
            name: PairedRates.of(*(np.asarray(each) for each in patients.flatten()))
            for name in MEASURES
            if (patients := lists[f"{name}_by_patient"][number].values)
        }
        own = {name: (row[f"{name}_own_a"], row[f"{name}_own_b"]) for name in MEASURES}
        named = {name: row[name] for name in (*KEYS, *_COUNTS)}
        skill, own["skill"] = skills.get(tuple(row[name] for name in KEYS), (None, (None, None)))
        cells.append(
            Slice(
                **named, measures=measures, own_rates=own, has_stages=row["has_stages"], skill=skill
            )
        )
    return cells


def _query(a: str, b: str, detail: bool) -> str:
    by_patient = [f"count(*) filter (where {test}) as {name}" for name, test in _COUNTS.items()]
    by_cell = [f"sum({name})::bigint as {name}" for name in _COUNTS]
    by_patient.append("bool_or(a.is_stage or b.is_stage) is true as has_stages")
    by_cell.append("bool_or(has_stages) as has_stages")
    for name in MEASURES:
        both = f"filter (where a.{name} is not null and b.{name} is not null)"
        by_patient.append(f"count(*) {both} as {name}_n")
        for side in "ab":
            by_patient += [
                f"sum({side}.{name}::double) {both} as {name}_{side}",
                f"sum({side}.{name}::double) as {name}_total_{side}",
                f"count({side}.{name}) as {name}_count_{side}",
            ]
            by_cell.append(
                f"sum({name}_total_{side}) / sum({name}_count_{side}) as {name}_own_{side}"
            )
        by_cell.append(
            f"list({{n: {name}_n, a: {name}_a, b: {name}_b}}) filter (where {name}_n > 0)"
            f" as {name}_by_patient"
        )
    keys = ", ".join(KEYS)
    named = ", ".join(f"coalesce(b.{key}, a.{key}) as {key}" for key in (*KEYS, "patient_id"))
    wanted = "true" if detail else f"condition = '{PLAIN}'"
    grouped = keys if detail else "benchmark, condition, null as source, null as step, null as part"
    return f"""
        with joined as (
            select {named}, a, b
            from (from ({a}) where {wanted}) as a
            full join (from ({b}) where {wanted}) as b
                on a.item_id = b.item_id and a.part is not distinct from b.part
        ),
        patients as (
            select {grouped}, {", ".join(by_patient)}
            from joined group by grouping sets ({_IN_DETAIL if detail else _POOLED})
        )
        select {keys}, {", ".join(by_cell)} from patients group by {keys}
        order by benchmark, condition != '{PLAIN}', condition, source nulls first,
            step nulls first, part nulls first
    """
