"""Load benchmarks by name, and list the tables that they declare."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from operator import attrgetter

from overread.benchmarks.spec import BenchmarkSpec
from overread.config.settings import DEFAULT_BENCHMARK
from overread.core.errors import UsageError
from overread.core.registry import BENCHMARKS
from overread.core.schemas import CORE_TABLES
from overread.core.tables import Table
from overread.sources import Source


def load_benchmark(name: str) -> BenchmarkSpec:
    """Load a benchmark's spec. Raise UsageError if no package offers it."""
    if not isinstance(spec := BENCHMARKS.load(name), BenchmarkSpec):
        raise UsageError(
            f"the entry point of the benchmark '{name}' is no BenchmarkSpec; make it one, or"
            " uninstall its package"
        )
    if spec.name != name:
        raise UsageError(f"the entry point '{name}' has the benchmark '{spec.name}'; rename one")
    return spec


def with_built_in(names: Iterable[str] = ()) -> list[BenchmarkSpec]:
    """Load the named benchmarks and the built-in ones, in the order in which they are shown."""
    specs = map(load_benchmark, {*names, *BENCHMARKS.names(built_in=True)})
    return sorted(specs, key=attrgetter("display.position", "name"))


def with_tables(specs: Iterable[BenchmarkSpec], tables: Container[str]) -> list[BenchmarkSpec]:
    """Select the benchmarks whose built tables are all among these."""
    return [
        spec
        for spec in specs
        if all(table.name in tables for table in spec.tables if table.stage == "build")
    ]


def defaults_for(sources: Iterable[Source | type[Source]]) -> list[str]:
    """Name the benchmarks that `overread init` turns on for these sources."""
    default = {spec.setup.default_for: spec.name for spec in with_built_in()}
    return sorted(
        {
            source.benchmark or default.get(source.annotations, DEFAULT_BENCHMARK)
            for source in sources
        }
    )


def items_sql(specs: Iterable[BenchmarkSpec]) -> str:
    """Write a SELECT of these benchmarks' items, in the columns that they share."""
    selects = (spec.items_sql or f"from {spec.items.name}" for spec in specs)
    return _ITEMS.format("".join(f" union all by name from ({select})" for select in selects))


_ITEMS = """
    select item_id, view_id, study_id, patient_id, source, benchmark, condition, step, claim,
        coalesce(text, prompt) as text, is_true, truth, needs,
        coalesce(is_reviewed, false) as is_reviewed, coalesce(version_key, item_id) as version_key,
        coalesce(names_finding, true) as names_finding, is_present, topic
    from (
        select null::bigint as step, null::varchar as claim, null::varchar as text,
            null::boolean as is_true, null::varchar as truth, null::boolean as is_reviewed,
            null::varchar as version_key, null::varchar as needs,
            null::boolean as names_finding, null::boolean as is_present, null::varchar as topic
        where false {}
    )
"""


def tables_of(specs: Sequence[BenchmarkSpec], stage: str) -> list[Table]:
    """List the tables that a stage writes for these benchmarks, and those that every run has."""
    asked = {spec.name for spec in specs}
    tables = [table for spec in specs for table in spec.tables]
    tables += (
        table
        for spec in with_built_in()
        for table in spec.tables
        if spec.name not in asked and table.is_always_present
    )
    names = Counter([*CORE_TABLES, *(table.name for table in tables)])
    for name in (name for name, count in names.items() if count > 1):
        raise UsageError(f"two tables are named '{name}'; rename the benchmark's own")
    return [table for table in tables if table.stage == stage]


def check_declared(spec: BenchmarkSpec, names: Iterable[str], stage: str) -> None:
    """Refuse a table that was not declared, which would otherwise be dropped silently."""
    for name in set(names) - {table.name for table in spec.tables if table.stage == stage}:
        raise UsageError(
            f"benchmark '{spec.name}' wrote the table '{name}' in '{stage}'; declare it in its"
            f" `tables`, with stage='{stage}'"
        )
