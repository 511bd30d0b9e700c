"""The card's verdict, and the table of criteria that must fit on the same page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from textwrap import wrap

from overread.core.tables import Row
from overread.marts.columns import Column
from overread.marts.formats import NOTHING, spaced
from overread.marts.published import benchmark_order
from overread.marts.results import Note, PageSection, ResultTable
from overread.reporting.card.subject import Subject
from overread.reporting.results.decision import BASIS, CRITERIA, MEASURED, VERDICT, with_bound

_WORST_FIRST = ("not_met", "too_few_cases", "not_tested", "met")
# What card.html holds in its widest font: the characters in a line of the page, of the verdict and
# of a reason, and the lines on a Letter page, which is shorter than A4, besides its fixed parts.
_PAGE_WIDTH, _VERDICT_WIDTH, _REASON_WIDTH, _PAGE_LINES = 92, 60, 48, 39


def verdict(subject: Subject) -> Note:
    """Say in one sentence whether the model meets every criterion, on every benchmark."""
    criteria = _by_criterion(subject)
    if not criteria:
        return Note(
            "No acceptance criteria were set, so this card gives no verdict.", tone="warning"
        )
    rows = [row for rows in criteria for row in rows]
    failed = [row for row in rows if row["verdict"] == "not_met"]
    if not (deciding := failed or [row for row in rows if row["verdict"] != "met"]):
        return Note("This model meets every acceptance criterion.", tone="good")
    if (count := len({row["number"] for row in deciding})) > 1:
        which = f"{count} of the {len(criteria)}"
    else:
        titles = [subject.run.title(row["benchmark"]) for row in deciding if row["benchmark"]]
        which = f"“{deciding[0]['criterion']}”" + f" on {', '.join(titles)}" * bool(titles)
    if failed:
        words = f"This model does not meet the acceptance criteria: it fails {which}."
        return Note(words, tone="danger")
    return Note(
        f"This model is not shown to meet the acceptance criteria: it fails none, but {which} could"
        " not be judged.",
        tone="warning",
    )


def criteria_section(subject: Subject, other_notes: Iterable[Note]) -> PageSection:
    """List as many verdicts as fit on one page with the model's verdict and `other_notes`."""
    criteria = _by_criterion(subject)
    # A note with a tone has a box around it.
    n_taken = sum(
        len(wrap(f"{note.text} {note.detail}", _PAGE_WIDTH)) + bool(note.tone)
        for note in other_notes
    )
    n_taken += len(wrap(verdict(subject).text, _VERDICT_WIDTH))
    shown = _fitting(criteria, _PAGE_LINES - n_taken)
    rest = Counter(row["verdict"] for rows in criteria for row in rows if row not in shown)
    counts = ", ".join(f"{rest[name]} {spaced(name)}" for name in _WORST_FIRST if rest[name])
    more = Note(f"The worst verdicts are here. The appendix has the others: {counts}.")
    return PageSection("The criteria", [_table(subject, shown)], [more] * bool(rest))


def every_verdict(subject: Subject) -> PageSection:
    rows = [row for rows in _by_criterion(subject) for row in rows]
    return PageSection(CRITERIA.title, [_table(subject, rows, BASIS)])


def _table(subject: Subject, rows: list[Row], *more_columns: Column) -> ResultTable:
    """Give each verdict one line, under its criterion."""
    n_judged = Counter(row["number"] for row in subject.mart("acceptance"))
    n_shown = Counter(row["number"] for row in rows)

    def heading(row: Row) -> str:
        shown, judged = n_shown[row["number"]], n_judged[row["number"]]
        return with_bound(row) + f": worst {shown} of {judged} benchmarks" * (shown < judged)

    columns = [
        Column("Benchmark", "benchmark", subject.run.title),
        replace(VERDICT, details=()),
        Column("Measured", lambda row: f"{MEASURED.words(row)} {MEASURED.interval(row)}"),
        Column("Why", "reason", str),
        *more_columns,
    ]
    return replace(CRITERIA, rows=lambda run: rows, group=Column("", heading), columns=columns)


def _by_criterion(subject: Subject) -> list[list[Row]]:
    """Give each criterion's rows of `acceptance`, with the worst verdict first."""

    def order(row: Row) -> tuple[object, ...]:
        return row["number"], _gravity(row), benchmark_order(row["benchmark"] or "")

    criteria = defaultdict(list)
    for row in sorted(subject.mart("acceptance"), key=order):
        criteria[row["number"]].append(row)
    return list(criteria.values())


def _fitting(criteria: Sequence[list[Row]], n_lines: int) -> list[Row]:
    """Choose each criterion's worst verdict, and then the worst of the rest, while lines last."""
    firsts = sorted((rows[0] for rows in criteria), key=_gravity)
    others = sorted((row for rows in criteria for row in rows[1:]), key=_gravity)
    chosen = []
    for row in (*firsts, *others):
        n_lines -= len(wrap(row["reason"] or NOTHING, _REASON_WIDTH))
        if row in firsts:
            n_lines -= len(wrap(f"{with_bound(row)}: worst 1 of 6 benchmarks", _PAGE_WIDTH))
        if n_lines < 0:
            break
        chosen.append(row)
    return [row for rows in criteria for row in rows if row in chosen]


def _gravity(row: Row) -> int:
    return _WORST_FIRST.index(row["verdict"])
