"""Repeat some of a source's items under other conditions, for the benchmarks that have them."""

from overread.benchmarks.context import SourceContext
from overread.pipeline.run import Run
from overread.store import Shards


def condition(run: Run, source: str) -> Shards:
    selection = run.config.sources[source].model_dump_json(include={"split", "limit", "patients"})
    shards = [run.built(shard, "ingest", "build", "render") for shard in run.shards_of(source)]
    written = {}
    for spec in run.benchmarks:
        if spec.hooks.add_conditions:
            contexts = [run.context(spec, tables) for tables in shards]
            context = SourceContext(source, selection, contexts)
            added = map(spec.items.sorted, spec.hooks.add_conditions(context))
            written[spec.items.name] = [
                run.store.write(f"tables/{spec.items.name}", table) for table in added
            ]
    return written
