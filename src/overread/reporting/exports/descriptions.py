"""What each table that SQL sees and each of its columns mean, from dbt and the declarations."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from overread.benchmarks.spec import BenchmarkSpec
from overread.core.schemas import CORE_TABLES, INTERNAL_TABLES
from overread.pipeline.dbt.project import TableDescription, run_dbt
from overread.pipeline.history import KEPT_IN_HISTORY, SUFFIX


def descriptions(
    specs: Sequence[BenchmarkSpec],
) -> tuple[dict[str, TableDescription], dict[str, TableDescription]]:
    """Describe the marts and the other tables, in two mappings by name."""
    with tempfile.TemporaryDirectory(prefix="overread-dbt-") as folder:
        marts = {mart.name: mart for mart in run_dbt(Path(folder), specs, "parse")}
    others = {
        name: TableDescription.of(table)
        for name, table in CORE_TABLES.items()
        if name not in INTERNAL_TABLES
    }
    others |= {
        table.name: TableDescription.of(table, spec.name) for spec in specs for table in spec.tables
    }
    for name in KEPT_IN_HISTORY:
        grain = f"The rows of `{name}` from every published run."
        columns = {"run_id": "Its row of `runs`.", **(marts | others)[name].columns}
        others[name + SUFFIX] = TableDescription(name + SUFFIX, grain, columns)
    return marts, others
