"""What `overread run` prints at its end."""

from operator import itemgetter

from overread.benchmarks.runs import benchmarks_in
from overread.benchmarks.spec import BenchmarkSpec
from overread.benchmarks.warnings import warnings_of
from overread.core.verdicts import NO_BASELINE, UNCHANGED
from overread.marts.formats import model_name, spaced
from overread.marts.published import PublishedRun
from overread.marts.scoreboard import headline_rates
from overread.marts.text import model_label, rate_table, titled, with_interval, wrapped
from overread.reporting.decoder_summary import mitigation_tables
from overread.store.query import StoredRun


def summary(run: PublishedRun, notices: list[str]) -> str:
    night, counts, sections = run.night, [], list[str]()
    is_trial = night["narrowed"] and run.store.latest_run_id() != night["run_id"]
    for spec in benchmarks_in(run):
        if count := _count(run, spec.items.name):
            counts.append(f"{count:,} {spec.labels.items}")
        sections += spec.display.summary(run) if spec.display.summary else [_rates(run, spec)]
    if run.has("mitigation"):
        sections += mitigation_tables(run)
    warnings = dict.fromkeys([*notices, *(row["message"] for row in warnings_of(run))])
    notes = [f"Note: {note}." for note in warnings]
    frozen = f", frozen as {night['frozen']}" if night["frozen"] else ""
    if is_trial:
        notes.append(
            f"Note: this trial holds only what {night['narrowed']} selects, so the published run"
            " stays. Read it with --run trial, or add --publish to replace that run."
        )
    elif night["narrowed"]:
        notes.append(f"Note: the published tables hold only what {night['narrowed']} selects.")
    paragraphs = [
        f"{'Trial' if is_trial else 'Published'} run {night['run_id']}: {_count(run, 'studies'):,}"
        f" studies, {_count(run, 'views'):,} views,"
        f" {', '.join(counts)}.\n"
        f"Benchmark version: {run.version}{frozen}. "
        f"Answers: {night['items_scored']:,} scored, {night['items_reused']:,} reused.",
        *sections,
        _verdicts(run),
        _criteria(run),
        wrapped(notes),
        f"Data Docs: {run.store.blobs.url(run.manifest.data_docs)}",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _count(run: StoredRun, table: str) -> int:
    return int(run.store.read(table, run.manifest.tables[table], ["study_id"]).num_rows)


def _rates(run: PublishedRun, spec: BenchmarkSpec) -> str:
    """For a benchmark with no summary of its own."""
    rows = sorted(headline_rates(run, spec.name), key=itemgetter("is_control"))
    table = rate_table(
        ("model", "source", "part", "patients", "items"),
        rows,
        lambda row: (
            model_label(row),
            row.get("source", "all"),
            row.get("part") or "all",
            row["n_patients"],
            row["n_items"],
        ),
    )
    return f"{spec.title}. {spec.labels.table_note}\n{table}" if rows else ""


def _criteria(run: PublishedRun) -> str:
    rows = run.mart("acceptance", is_control=False) or run.mart("acceptance")
    lines = [
        [
            *(model_label(row), row["benchmark"] or "", row["criterion"]),
            *(with_interval(row, "value", ""), spaced(row["verdict"]), row["reason"] or ""),
        ]
        for row in rows
    ]
    names = ("model", "benchmark", "criterion", "value [95% CI]", "verdict", "because")
    return titled("Acceptance criteria:", names, lines)


def _verdicts(run: StoredRun) -> str:
    found = [
        row for row in run.mart("regressions") if row["verdict"] not in (NO_BASELINE, UNCHANGED)
    ]
    lines = (
        f"{model_name(row)} on {row['benchmark']}: {row['verdict']}"
        f"{'' if row['is_gated'] else ' (not gated)'}: {row['reason']}."
        for row in found
    )
    return wrapped(["Against the last run that each model passed:", *lines]) if found else ""
