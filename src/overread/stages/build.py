"""Turn a source's facts into statements, queries and questions, and the views that they need."""

from collections import defaultdict
from operator import itemgetter

from overread.benchmarks import Benchmark, Brief
from overread.errors import OverreadError
from overread.progress import Bar, notice
from overread.registry import BENCHMARKS
from overread.stages.run import Run
from overread.store import Shards
from overread.tables import make_table

# The tables that only a run with this benchmark has.
_OWN = {
    "reports": ("reference_reports", "reference_findings"),
    "vqa": ("questions",),
    "traces": ("gold_traces",),
}


def build(run: Run, source: str) -> Shards:
    """A whole source at once, since a claim's partner may lie in any of its shards."""
    by_shard = [run.studies(shard) for shard in run.shards_of(source)]
    studies = [study for members in by_shard for study in members]
    _check_rejects(run, source, len(studies))
    settings = run.config.settings
    verdicts = run.store.read("reviews", run.plan.tables["reviews"]).to_pylist()
    rejected = {row["claim_id"] for row in verdicts if row["verdict"] == "reject"}
    built = []
    for name in settings.benchmarks:
        benchmark: Benchmark = BENCHMARKS.load(name)
        brief = Brief(settings.seed, getattr(settings, name, None), run.plan.wording, rejected)
        built.append(benchmark.build(studies, brief))
    counts = [row for each in built for row in each.claim_counts]
    if not any(row["reason"] == "asked" for row in counts):
        item = {"reports": "query", "vqa": "question", "traces": "question"}.get(
            "+".join(settings.benchmarks), "statement"
        )
        notice(run.run_id, f"{source}: no {item} can be made; the table 'coverage' says why")
    others = ["queries", *(table for name in settings.benchmarks for table in _OWN.get(name, ()))]

    shards: Shards = defaultdict(
        list, run.store.write_tables(claim_counts=make_table("claim_counts", counts))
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
            chains=make_table("chains", (row for it in items for row in it.chains)),
            **{
                name: make_table(name, (row for it in items for row in it.tables.get(name, ())))
                for name in others
            },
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
        reason = run.config.sources[source].for_log(rejects[0]["reason"])
        raise OverreadError(
            f"source '{source}': {len(rejects)} of {total} studies were rejected, and"
            f" max_reject_share is {allowed:g};"
            f" the first: {rejects[0]['path']}: {reason}"
        )
