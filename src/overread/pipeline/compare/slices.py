"""Two sides' outcomes, joined by item and added up by patient."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

from overread.pipeline.compare.paired import PairedRates
from overread.pipeline.compare.skills import VERDICT_COUNTS, Verdicts
from overread.store.query import literal

KEYS = ("benchmark", "condition", "source", "step", "part")
_POOLED, _ACROSS_SOURCES = ("benchmark", "condition"), ("benchmark", "condition", "step", "part")
# These are all the columns of `outcomes` that a comparison reads.
COMPARED_COLUMNS = (
    *("item_id", "patient_id", *KEYS, "outcome", "is_answered", "can_hallucinate", "can_miss"),
    *("is_miss", "is_stage", "recall", "verdicts"),
)
# Each is from 0 to 1, and null where the item is not at risk of it or was not answered. `failure`
# is a wrong answer or none. The stages of an item give its rates of errors, and its final answer
# gives its accuracy.
MEASURES = {
    "hallucination": "if(can_hallucinate and is_answered, outcome = 'hallucination', null)",
    "miss": "if(can_miss and is_answered, is_miss, null)",
    "unanswered": "outcome = 'unanswered'",
    "accuracy": "if(is_answered and not is_stage, outcome = 'correct', null)",
    "recall": "recall",
    "failure": "1 - if(is_answered, (outcome in ('correct', 'unchecked'))::int, ifnull(recall, 0))",
}
_COUNTS = {
    "n_shared": "a.item_id = b.item_id",
    "n_only_a": "b.item_id is null",
    "n_only_b": "a.item_id is null",
    "n_changed": "a.item_id = b.item_id and ({})".format(
        " or ".join(f"a.{name} is distinct from b.{name}" for name in MEASURES)
    ),
}

CellKey = tuple[object, ...]


@dataclass(frozen=True)
class Slice:
    """The two sides in one cell. A key is None where the cell pools over it."""

    benchmark: str
    condition: str
    source: str | None
    step: int | None
    part: str | None
    n_shared: int
    n_only_a: int
    n_only_b: int
    # The number of shared items with another outcome.
    n_changed: int
    # The measures that any shared item has.
    measures: dict[str, PairedRates]
    # Each side's rate on all its items, as its marts give it.
    published_rates: dict[str, tuple[float | None, float | None]]
    has_stages: bool = False
    # Only if skill was asked for, and the cell has any verdict.
    verdicts: Verdicts | None = None

    @property
    def is_pooled(self) -> bool:
        return self.source is None and self.step is None and self.part is None


@dataclass(frozen=True)
class Slicing:
    """Which cells to make of two sides, and what to measure in them."""

    # Each set of KEYS gives a cell for each of its values.
    groupings: Sequence[Sequence[str]]
    with_skill: bool
    measures: Collection[str] = tuple(MEASURES)
    # Further columns of both sides that must be equal in a pair, and that part the cells.
    within: Sequence[str] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.within, *KEYS)


FOR_GATE = Slicing([_POOLED], with_skill=False)
IN_DETAIL = Slicing([_POOLED, _ACROSS_SOURCES, KEYS], with_skill=True)


def stored_outcomes(schema: str, model: str, decoding: str, benchmarks: Iterable[str]) -> str:
    """Select one side's COMPARED_COLUMNS from a run's `outcomes`."""
    return f"""
        select {", ".join(COMPARED_COLUMNS)} from {schema}.outcomes
        where model = {literal(model)} and decoding = {literal(decoding)}
            and benchmark in ({", ".join(map(literal, benchmarks))})
    """


def measured(outcomes: str, keys: Sequence[str] = KEYS) -> str:
    """Select each item's MEASURES. What `trained_on` or the judge left out is not the model's."""
    return f"""
        select item_id, patient_id, {", ".join(keys)}, is_stage,
            {", ".join(f"{sql} as {name}" for name, sql in MEASURES.items())}
        from ({outcomes}) where outcome not in ('excluded', 'unjudged')
    """


def paired_slices(
    connection: duckdb.DuckDBPyConnection, a: str, b: str, slicing: Slicing
) -> dict[CellKey, Slice]:
    """Pair two SELECTs of COMPARED_COLUMNS, and give each cell under its `slicing.keys`."""
    table = connection.sql(_measures_sql(a, b, slicing)).to_arrow_table()
    lists = {name: table[f"{name}_by_patient"] for name in slicing.measures}
    rows = table.drop_columns([f"{name}_by_patient" for name in lists]).to_pylist()
    verdicts = _verdicts(connection, a, b, slicing) if slicing.with_skill else {}
    cells = {}
    for number, row in enumerate(rows):
        key = tuple(row[name] for name in slicing.keys)
        cells[key] = Slice(
            **{name: row[name] for name in (*KEYS, *_COUNTS, "has_stages")},
            measures={
                name: PairedRates.of(*_arrays(patients))
                for name in lists
                if (patients := lists[name][number].values)
            },
            published_rates={name: (row[f"{name}_a"], row[f"{name}_b"]) for name in lists},
            verdicts=verdicts.get(key),
        )
    return cells


def _arrays(structs: pa.StructArray) -> list[np.ndarray]:
    return [np.asarray(field) for field in structs.flatten()]


def _by_patient(relation: str, slicing: Slicing, columns: Iterable[str], *more: str) -> str:
    """Aggregate `columns` for each cell, patient and value of `more`."""
    always, groupings = (*slicing.within, "patient_id", *more), slicing.groupings
    keys = [key if any(key in names for names in groupings) else f"null as {key}" for key in KEYS]
    sets = (f"({', '.join([*names, *always])})" for names in groupings)
    # Without a step or a part, a cell across sources would count the pooled cell's items again.
    is_apart = "grouping(source, step) != 2 or step is not null or part is not null"
    return f"""
        select {", ".join([*keys, *always, *columns])}
        from {relation} group by grouping sets ({", ".join(sets)})
        having {is_apart if _ACROSS_SOURCES in groupings else "true"}
    """


def _measures_sql(a: str, b: str, slicing: Slicing) -> str:
    by_patient = [f"count(*) filter (where {test}) as {name}" for name, test in _COUNTS.items()]
    by_cell = [f"sum({name})::bigint as {name}" for name in _COUNTS]
    by_patient.append("bool_or(a.is_stage or b.is_stage) is true as has_stages")
    by_cell.append("bool_or(has_stages) as has_stages")
    for name in slicing.measures:
        on_both = f"filter (where a.{name} is not null and b.{name} is not null)"
        by_patient.append(f"count(*) {on_both} as {name}_n")
        for side in "ab":
            by_patient += [
                f"sum({side}.{name}::double) {on_both} as {name}_shared_{side}",
                f"sum({side}.{name}::double) as {name}_total_{side}",
                f"count({side}.{name}) as {name}_count_{side}",
            ]
            by_cell.append(f"sum({name}_total_{side}) / sum({name}_count_{side}) as {name}_{side}")
        by_cell.append(
            f"list({{n: {name}_n, a: {name}_shared_a, b: {name}_shared_b}} order by patient_id)"
            f" filter (where {name}_n > 0) as {name}_by_patient"
        )
    keys = ", ".join(slicing.keys)
    named = (f"coalesce(b.{key}, a.{key}) as {key}" for key in (*slicing.keys, "patient_id"))
    equal = " and ".join(f"a.{key} = b.{key}" for key in ("item_id", *slicing.within))
    return f"""
        with joined as (
            select {", ".join(named)}, a, b from ({measured(a, slicing.keys)}) as a
            full join ({measured(b, slicing.keys)}) as b
                on {equal} and a.part is not distinct from b.part
        )
        select {keys}, {", ".join(by_cell)}
        from ({_by_patient("joined", slicing, by_patient)}) group by {keys}
        order by benchmark, condition != 'plain', condition, source nulls first,
            step nulls first, part nulls first
    """


def _verdicts(
    connection: duckdb.DuckDBPyConnection, a: str, b: str, slicing: Slicing
) -> dict[CellKey, Verdicts]:
    keys = ", ".join(slicing.keys)
    item = ", ".join(("item_id", "part", *slicing.within))
    counts = [f"count(*) filter (where {test}) as {name}" for name, test in VERDICT_COUNTS.items()]
    table = connection.sql(f"""
        with sides as (
            select *, (count(*) over (partition by {item}) < 2)::int as is_unshared
            from (select 0 as side, * from ({a}) union all select 1, * from ({b}))
            where verdicts is not null and outcome != 'unjudged'
        ),
        said as (
            select *, verdict.topic from (select *, unnest(verdicts) as verdict from sides)
        ),
        numbered as (
            select * replace (
                dense_rank() over (partition by {keys} order by patient_id) - 1 as patient_id,
                dense_rank() over (partition by {keys} order by topic) - 1 as topic
            )
            from ({_by_patient("said", slicing, counts, "is_unshared", "side", "topic")})
        )
        select {keys},
            list(struct_pack(is_unshared, side, patient_id, topic, {", ".join(VERDICT_COUNTS)}))
                as counts
        from numbered group by all
    """).to_arrow_table()
    cells = {}
    for row, listed in zip(table.select(slicing.keys).to_pylist(), table["counts"], strict=True):
        is_unshared, side, patient, topic, *values = _arrays(listed.values)
        cube = np.zeros((2, 2, len(values), patient.max() + 1, topic.max() + 1))
        cube[is_unshared, side, :, patient, topic] = np.transpose(values)
        cells[tuple(row.values())] = Verdicts(*cube)
    return cells
