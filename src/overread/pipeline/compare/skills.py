"""Two sides' skills on the items that they share, by the very macro that the marts use."""

from collections.abc import Sequence
from operator import ne

import duckdb
import numpy as np

from overread.benchmarks.runs import with_macros
from overread.core.tables import Row
from overread.pipeline.compare.paired import PairedSkills

_OwnSkills = tuple[float | None, float | None]
# Each side's verdicts count once among the shared items, and once among all its own.
_SQL = """
    with said as (
        select *, unnest(if(is_shared, [side, 'own_' || side], ['own_' || side])) as sample
        from (
            select * exclude (verdicts), unnest(verdicts) as verdict
            from (
                select *, count(*) over (partition by item_id, part) = 2 as is_shared
                from (
                    select 'a' as side, item_id, patient_id, {keys}, verdicts from ({a})
                    union all
                    select 'b', item_id, patient_id, {keys}, verdicts from ({b})
                )
                where verdicts is not null
            )
        )
    ),
    counted as (
        select sample, {keys}, patient_id, verdict.topic as topic, {sums}
        from said group by sample, verdict.topic, grouping sets ({groups})
    ),
    topics as materialized (
        select *, dense_rank() over (order by sample, {keys}) as cell from counted
    ),
    patients as (
        from {left_out}
        inner join (
            select cell, sample, {keys}, patient_id,
                sum(hash(topic, n_false_positive, n_false_negative, n_positive_answered,
                    n_negative_answered)) as answers
            from topics group by all
        ) using (cell, patient_id)
    )
    select {keys}, sample, any_value(rate) as rate,
        list(left_out order by patient_id) as left_out,
        list(n_false + n_true order by patient_id) as n,
        list(answers::varchar order by patient_id) as answers,
        least(count_if(n_false > 0), count_if(n_true > 0)) as n_patients
    from patients group by all
"""


def paired_skills(
    connection: duckdb.DuckDBPyConnection, a: str, b: str, keys: Sequence[str], groups: str
) -> dict[tuple[object, ...], tuple[PairedSkills | None, _OwnSkills]]:
    """Each cell has the skills on the shared items, if enough, and on each side's own."""
    macros = {"sums": "verdict_sums()", "left_out": "verdicts_without_each_patient('topics')"}
    rendered = {name: with_macros(f"{{{{ {call} }}}}") for name, call in macros.items()}
    sql = _SQL.format(a=a, b=b, keys=", ".join(keys), groups=groups, **rendered)
    cells: dict[tuple[object, ...], dict[str, Row]] = {}
    for row in connection.sql(sql).to_arrow_table().to_pylist():
        cells.setdefault(tuple(row[name] for name in keys), {})[row["sample"]] = row
    return {key: (_paired(own), _own(own)) for key, own in cells.items()}


def _paired(samples: dict[str, Row]) -> PairedSkills | None:
    a, b = samples.get("a"), samples.get("b")
    if not (a and b) or a["n_patients"] < 2 or len(a["n"]) != len(b["n"]):
        return None
    arrays = np.array([a["n"], a["left_out"], b["left_out"]], float)
    return PairedSkills(
        *arrays,
        skills=(a["rate"], b["rate"]),
        most_patients=int(a["n_patients"]),
        n_changed=sum(map(ne, a["answers"], b["answers"])),
    )


def _own(samples: dict[str, Row]) -> _OwnSkills:
    return samples.get("own_a", {}).get("rate"), samples.get("own_b", {}).get("rate")
