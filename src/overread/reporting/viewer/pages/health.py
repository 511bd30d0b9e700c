"""What went in, what was turned away, and how the nights have gone."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from overread.benchmarks.runs import benchmarks_in
from overread.core.tables import Row
from overread.marts.charts import Charts
from overread.marts.figures import (
    Cell,
    Figure,
    FigureTable,
    Lines,
    Page,
    PageSection,
    link,
    listing,
)
from overread.marts.formats import STEPS, counted, percent, spaced
from overread.marts.published import PublishedRun
from overread.reporting.viewer.pages.trends import trends
from overread.store.nights import unpublished_night

_MAX_REJECTS, _MAX_RUNS = 100, 30


def page(run: PublishedRun, charts: Charts) -> Page:
    rejected = run.rows("select source, kind, count(*) as n from rejects group by all order by all")
    return Page(
        "Data health",
        "Can the numbers be trusted tonight?",
        [
            PageSection("Over the nights", [*trends(run, charts), _runs(run)]),
            PageSection(
                "What was read",
                [_sources(run, rejected), _rejects(run, rejected), _models(run)],
                list(_reading_notes(run, rejected)),
            ),
            PageSection(
                "The gate",
                [
                    _checks(run),
                    *(
                        figure
                        for spec in benchmarks_in(run)
                        if spec.display.gate_figures
                        for figure in spec.display.gate_figures(run)
                    ),
                ],
                [_gate_note(run)],
            ),
            PageSection("Coverage", [_coverage(run)]),
        ],
    )


def _sources(run: PublishedRun, rejected: list[Row]) -> Figure:
    read = {row["source"]: row for row in run.sources}
    lines = []
    for name in sorted({*read, *(row["source"] for row in rejected)}):
        row = read.get(name, {"n_studies": 0, "n_patients": 0, "restricted": None})
        flags = [f"{each['n']:,} {each['kind']}" for each in rejected if each["source"] == name]
        access = {True: "restricted", False: "open"}.get(row["restricted"])
        cell = Cell("" if flags else "none", flags=flags)
        lines.append([name, row["n_studies"], row["n_patients"], access, cell])
    return listing(
        "Sources", "", FigureTable(("Source", "Studies", "Patients", "Access", "Rejects"), lines)
    )


def _reading_notes(run: PublishedRun, rejected: list[Row]) -> Iterator[Cell]:
    if hidden := sum(row["n"] for row in rejected if not run.may_quote(row["source"])):
        yield Cell(
            f"The paths and reasons of {counted(hidden, 'reject')} are left out, as they can name"
            " the patients of a restricted source."
        )
    if count := len(run.mart("duplicate_images")):
        yield Cell(
            f"{count:,} studies repeat another's image, and both are scored. The table"
            " duplicate_images lists them.",
            tone="warning",
        )


def _rejects(run: PublishedRun, rejected: list[Row]) -> Figure:
    shown = [row for row in rejected if run.may_quote(row["source"])]
    rows = run.rows(
        "select source, kind, path, reason from rejects"
        " where source in (select unnest($sources::varchar[]))"
        f" order by row_number() over (partition by source, kind order by path), source, kind"
        f" limit {_MAX_REJECTS}",
        {"sources": [row["source"] for row in shown]},
    )
    total = sum(row["n"] for row in shown)
    caption = f"{len(rows):,} of {total:,}; the table rejects has all." * (len(rows) < total)
    lines = sorted(list(row.values()) for row in rows)
    return listing(
        "Rejects", caption, FigureTable(("Source", "Kind", "Path", "Cause and cure"), lines)
    )


def _models(run: PublishedRun) -> Figure:
    unanswered: dict[str, Counter[str]] = defaultdict(Counter)
    for row in run.mart("pooled_rates"):
        unanswered[row["model"]][row["benchmark"]] += row["n_unanswered"]
    lines = []
    for row in run.models:
        # A back end's error can quote what it was sent.
        cause = "" if run.withheld else row["error"] or ""
        state = Cell(row["status"], cause, tone="good" if row["status"] == "ok" else "danger")
        own = unanswered[row["model"]]
        gaps = [f"{count:,} in {run.title(name)}" for name, count in own.items() if count]
        worst = {"benchmark": own.most_common(1)[0][0], "model": row["model"]} if gaps else None
        href = link(worst, outcome="unanswered,unjudged") if worst else ""
        counts = row["items_scored"], row["items_reused"]
        lines.append(
            [row["model"], row["kind"], state, *counts, Cell(", ".join(gaps) or "none", "", href)]
        )
    names = ("Model", "Kind", "Status", "Scored", "Reused", "Unanswered")
    return listing("Models", "", FigureTable(names, lines))


def _gate_note(run: PublishedRun) -> Cell:
    checks = run.mart("checks")
    held = sum(row["success"] for row in checks)
    tone = "good" if checks and held == len(checks) else "danger"
    if not checks:
        return Cell("This run has no record of the gate.", tone=tone)
    words = f"{held:,} of {len(checks):,} expectations held in this run."
    if (night := unpublished_night(run.store)) and night.error:
        later = "its gate" if night.task == "validate" else f"at the task '{night.task}'"
        return Cell(f"{words} A later run failed {later}.", tone="danger")
    return Cell(words, tone=tone)


def _checks(run: PublishedRun) -> Figure:
    results = defaultdict(list)
    for row in run.mart("checks"):
        results[row["expectation"]].append(row["success"])
    lines: Lines = [
        [spaced(name), Cell(f"{sum(own)} of {len(own)}", tone="good" if all(own) else "danger")]
        for name, own in sorted(results.items(), key=lambda each: (all(each[1]), each[0]))
    ]
    return listing("Expectations", "", FigureTable(("Expectation", "Held"), lines), is_wide=False)


def _coverage(run: PublishedRun) -> Figure:
    claims = defaultdict(list)
    for row in run.mart("coverage"):
        claims[row["source"], row["benchmark"], row["step"] or 0, row["claim"]].append(row)
    lines: Lines = []
    last = None
    for (source, benchmark, step, claim), rows in sorted(claims.items()):
        heading = f"{source} · {run.title(benchmark)}"
        if heading != last:
            lines.append([Cell(heading)])
        last = heading
        total = sum(row["n_claims"] for row in rows)
        asked = sum(row["n_claims"] for row in rows if row["reason"] == "asked")
        share = asked / total if total else 0
        why = [
            f"{row['n_claims']:,}: {row['explanation'] or spaced(row['reason'])}"
            for row in rows
            if row["reason"] != "asked"
        ]
        cell = Cell(percent(share), f"{asked:,} of {total:,}", bar=(share, 0, share), tone="miss")
        lines.append([Cell(spaced(claim), STEPS.get(step, "")), cell, Cell("", "\n".join(why))])
    return listing(
        "What could be asked",
        "No fact, no statement. A rate says nothing of the claims that were not asked.",
        FigureTable(("Claim", "Asked", "Why not the rest"), lines),
    )


def _runs(run: PublishedRun) -> Figure:
    rows = sorted(run.mart("runs"), key=lambda row: row["started_at"], reverse=True)
    lines = [
        [
            row["run_id"],
            f"{row['started_at']:%Y-%m-%d %H:%M}",
            f"{(row['finished_at'] - row['started_at']).total_seconds() / 60:.1f}",
            *(row["items_scored"], row["items_reused"]),
            ", ".join(filter(None, (row["frozen"], row["narrowed"]))),
        ]
        for row in rows[:_MAX_RUNS]
    ]
    names = ("Run", "Started (UTC)", "Minutes", "Scored", "Reused", "Frozen or narrowed")
    caption = f"The last {_MAX_RUNS} of {len(rows):,}." * (len(rows) > _MAX_RUNS)
    return listing("Published runs", caption, FigureTable(names, lines))
