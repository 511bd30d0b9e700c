"""The card's results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from overread.benchmarks.runs import spec_in
from overread.core.tables import Row
from overread.marts.figures import Cell, FigureTable, Lines, PageSection, listing
from overread.marts.formats import NOTHING, SEVERITIES, percent, signed, spaced
from overread.marts.rate_figures import finding_table, step_table
from overread.reporting.card.subject import Subject
from overread.reporting.decision import subgroups, tables

_MAX_PARTS = 4


def results(subject: Subject) -> Iterator[PageSection]:
    run, parts = subject.run, Counter(task["benchmark"] for task in subject.tasks)
    # A benchmark of many parts would fill pages, and has its own section.
    tasks = [task for task in subject.tasks if parts[task["benchmark"]] <= _MAX_PARTS]

    def section(
        title: str, caption: str, mart: str, table: Callable[[Sequence[Row]], FigureTable]
    ) -> PageSection:
        named = len(subject.tasks) > 1
        own = ((task, subject.of_task(mart, task)) for task in tasks)
        figures = [
            listing(subject.title(task) * named, "", table(rows))
            for task, rows in own
            if not all(row.get("is_small") for row in rows)
        ]
        figures = [each for each in figures if each.panels]
        return PageSection(
            title,
            figures,
            [Cell(caption if figures else "Not measured: too few answers bear on it.")],
        )

    steps = subject.mart("rates_by_step")
    yield PageSection("By step", [listing("", "", step_table(run, steps))] if steps else [])
    yield section(
        "By finding",
        "From the items that name each finding.",
        "rates_by_finding",
        partial(finding_table, run),
    )
    plain = (
        "Errors that it made, of the answers in which it could have. A policy sets the severities."
    )
    yield section("By severity", plain, "hallucination_severity", _severity)
    by_subgroup = partial(subgroups.subgroup_table, run, rates_small=False)
    yield section("By subgroup", subgroups.SUBGROUPS, "subgroup_rates", by_subgroup)
    yield section("Gaps between subgroups", subgroups.GAPS, "subgroup_gaps", subgroups.gap_table)
    yield _controls(subject)
    for name in subject.benchmarks:
        if (spec := spec_in(run, name)) and spec.display.card:
            yield from spec.display.card(run, subject.who | {"benchmark": name})
    yield section(
        "What it could take alone", tables.SELECTIVE, "selective_prediction", tables.selective_table
    )
    yield section(
        "Predictive values", tables.PREDICTIVE, "predictive_values", tables.predictive_table
    )
    yield section("Sample size", tables.SAMPLE_SIZES, "sample_sizes", tables.sample_size_table)


def _severity(rows: Sequence[Row]) -> FigureTable:
    counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for row in (row for row in rows if row["condition"] == "plain" and row["n_at_risk"]):
        counts[row["severity"], row["category"]].update(
            made=row["n_errors"], risked=row["n_at_risk"]
        )
    lines: Lines = [
        [
            SEVERITIES[level],
            spaced(name),
            own["made"],
            own["risked"],
            percent(own["made"] / own["risked"]),
        ]
        for (level, name), own in sorted(counts.items(), key=lambda each: (-each[0][0], each[0][1]))
    ]
    return FigureTable(("Severity", "Kind of error", "Made", "Could have", "Rate"), lines)


def _controls(subject: Subject) -> PageSection:
    run = subject.run
    probes = {row["model"] for row in run.models if row["kind"] == "probe"}
    lines: Lines = [
        [
            Cell(row["model"], subject.title(row)),
            tables.estimate(row, "skill", signed) if row["skill"] is not None else NOTHING,
            tables.estimate(row, "hallucination_rate", prefix=""),
            tables.estimate(row, "miss_rate", prefix="miss_"),
        ]
        for row in run.mart("leaderboard", decoding="greedy")
        if (row["is_control"] or row["model"] in probes) and row["benchmark"] in subject.benchmarks
    ]
    caption = (
        "These check the test. One that cannot see should have no skill. An oracle should have 1,"
        " and a probe, which is a simple reader of the pixels, more than 0."
    )
    table = FigureTable(("Control", "Skill", "Hallucination", "Miss"), lines)
    none = Cell(
        "Not tested: the run had no control, so nothing here shows that the test can be passed."
    )
    return PageSection("Controls", [listing("", caption, table)], [] if lines else [none])
