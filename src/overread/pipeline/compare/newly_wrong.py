"""The answers behind a verdict of the gate: those that are worse than in the baseline."""

from collections.abc import Iterable

import pyarrow as pa

from overread.benchmarks.runs import open_run
from overread.core import verdicts
from overread.core.requests import PLAIN
from overread.core.schemas import make_table
from overread.core.tables import Row
from overread.marts.published import PublishedRun
from overread.pipeline.compare.slices import answers
from overread.store.query import connect

_SQL = """
    select item_id, model, decoding, $benchmark as benchmark, $baseline_run_id as baseline_run_id,
        status as earlier_status, p_true as earlier_p_true, text as earlier_text
    from earlier.responses
    -- The same answer with another grade is no change in the model.
    anti join (
        select item_id, text from tonight.responses
        where model = $model and decoding = $decoding
    ) as now
        on now.item_id = responses.item_id and now.text is not distinct from responses.text
    where model = $model and decoding = $decoding and item_id in (
        select a.item_id from ({}) as a
        join ({}) as b on a.item_id = b.item_id and a.part is not distinct from b.part
        where b.failure > a.failure and b.condition = $condition
    )
    order by item_id
"""


def newly_wrong(tonight: PublishedRun, rows: Iterable[Row]) -> pa.Table:
    """For the rows of `regressions` that are worse, or could not be checked."""
    found = [make_table("newly_wrong", [])]
    for row in rows:
        if row["verdict"] in (*verdicts.REGRESSED, verdicts.INCONCLUSIVE) and row.get("n_shared"):
            given = {key: row[key] for key in ("model", "decoding", "benchmark", "baseline_run_id")}
            sides = (
                answers(f"{side}.outcomes", row["model"], row["decoding"], [row["benchmark"]])
                for side in ("earlier", "tonight")
            )
            earlier = open_run(tonight.store, row["baseline_run_id"])
            with connect("outcomes responses", earlier=earlier, tonight=tonight) as connection:
                result = connection.sql(_SQL.format(*sides), params=given | {"condition": PLAIN})
                found.append(result.to_arrow_table().cast(found[0].schema))
    return pa.concat_tables(found)
