"""Turn a source's facts into each benchmark's items, and the views that they need."""

from collections import defaultdict

from overread.benchmarks.context import BuildContext
from overread.benchmarks.installed import check_declared
from overread.benchmarks.spec import BenchmarkSpec
from overread.core.errors import OverreadError, UsageError
from overread.core.progress import ProgressBar, notice
from overread.core.schemas import make_table
from overread.core.tables import Row
from overread.pipeline.plan.shrinkage import check_size
from overread.pipeline.run import Run
from overread.store import Shards


def build(run: Run, source: str) -> Shards:
    """Build a whole source at once, since a claim's partner may lie in any of its shards."""
    by_shard = [run.studies(shard) for shard in run.shards_of(source)]
    studies = [study for members in by_shard for study in members]
    _check_rejects(run, source, len(studies))
    check_size(run.config, source, len(studies), run.plan.expected.get(source, 0))
    built = [(spec, spec.build(studies, _context(run, spec))) for spec in run.benchmarks]
    counts = [row for spec, result in built for row in result.claim_counts(source, spec.name)]
    if counts and not any(row["reason"] == "asked" for row in counts):
        item = run.benchmarks[0].labels.item if len(built) == 1 else "item"
        notice(run.run_id, f"{source}: no {item} can be made; the table 'coverage' says why")
    shards: Shards = defaultdict(
        list, run.store.write_tables(claim_counts=make_table("claim_counts", counts))
    )
    bar = ProgressBar(run.run_id, "build", len(studies), source)
    for members in by_shard:
        rows: dict[str, list[Row]] = defaultdict(list)
        views: dict[str, Row] = {}
        for spec, result in built:
            for items in map(result.items_of, members):
                check_declared(spec, items.tables, "build")
                views |= {row["view_id"]: row for row in items.views}
                named = {row["benchmark"] for row in items.tables.get(spec.items.name, ())}
                for other in named - {spec.name}:
                    raise UsageError(
                        f"benchmark '{spec.name}' made an item whose `benchmark` is"
                        f" '{other}', which no one would ask; give it its own name"
                    )
                for name, added in items.tables.items():
                    rows[name] += added
        tables = {table.name: table.of(rows[table.name]) for table in run.tables("build")}
        tables["view_requests"] = make_table("view_requests", map(views.__getitem__, sorted(views)))
        for name, keys in run.store.write_tables(**tables).items():
            shards[name] += keys
        bar.advance(len(members))
    return dict(shards)


def _context(run: Run, spec: BenchmarkSpec) -> BuildContext:
    context = run.context(spec, run.plan.tables)
    rejected = spec.review.rejected(context.rows(spec.review.table.name)) if spec.review else ()
    return BuildContext(context.seed, context.settings, context.wording, rejected)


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
        reason = run.config.sources[source].for_log(rejects[0]["reason"])
        public = (
            f"source '{source}': {len(rejects)} of {total} studies were rejected, and"
            f" max_reject_share is {allowed:g}"
        )
        raise OverreadError(f"{public}; the first: {rejects[0]['path']}: {reason}", public=public)
