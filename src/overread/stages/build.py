"""Turn a source's facts into statements, and into the views that they need."""

from collections import defaultdict
from operator import itemgetter

from overread.benchmarks import Benchmark
from overread.errors import OverreadError
from overread.facts import join_facts
from overread.progress import Bar, notice
from overread.registry import BENCHMARKS
from overread.stages.run import Run
from overread.store import Shards
from overread.tables import make_table


def build(run: Run, source: str) -> Shards:
    """A whole source at once, since a claim's partner may lie in any of its shards."""
    by_shard = [
        join_facts(
            *(run.read("ingest", table, shard).to_pylist() for table in ("studies", "facts"))
        )
        for shard in run.shards_of(source)
    ]
    studies = [study for members in by_shard for study in members]
    _check_rejects(run, source, len(studies))
    settings = run.config.settings
    benchmarks: list[Benchmark] = [BENCHMARKS.load(name) for name in settings.benchmarks]
    built = [benchmark.build(studies, settings.seed) for benchmark in benchmarks]
    coverage = [row for each in built for row in each.coverage]
    if not any(row["n_asked"] for row in coverage):
        notice(run.run_id, f"{source}: no statement can be balanced; add studies that differ")

    shards: Shards = defaultdict(
        list, run.store.write_tables(coverage=make_table("coverage", coverage))
    )
    bar = Bar(run.run_id, "build", len(studies), source)
    for members in by_shard:
        items = [each.items_of(study) for each in built for study in members]
        statements = sorted(
            (row for it in items for row in it.statements), key=itemgetter("view_id", "item_id")
        )
        views = {row["view_id"]: row for it in items for row in it.views}
        written = run.store.write_tables(
            statements=make_table("statements", statements),
            view_requests=make_table("view_requests", (views[key] for key in sorted(views))),
        )
        for table, keys in written.items():
            shards[table] += keys
        bar.advance(len(members))
    return dict(shards)


def _check_rejects(run: Run, source: str, accepted: int) -> None:
    # A partial download is no fault of the studies that are there, so only `unusable` counts.
    # A sample is judged by itself, and not by the rest of its source's rows.
    keys = [
        key for shard in run.shards_of(source) for key in run.output("ingest", shard)["rejects"]
    ]
    if run.config.sources[source].limit is None:
        keys.append(run.plan.sources[source])
    rejects = [
        row for row in run.store.read("rejects", keys).to_pylist() if row["kind"] == "unusable"
    ]
    total = accepted + len(rejects)
    allowed = run.config.settings.max_reject_share
    if not accepted or len(rejects) > allowed * total:
        raise OverreadError(
            f"source '{source}': {len(rejects)} of {total} studies were rejected, and"
            f" max_reject_share is {allowed:g};"
            f" the first: {rejects[0]['path']}: {rejects[0]['reason']}"
        )
