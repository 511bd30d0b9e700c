"""The card's first page, in plain words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from overread.core.tables import Row
from overread.core.verdicts import REGRESSED
from overread.marts.figures import (
    Cell,
    Figure,
    FigureTable,
    Lines,
    PageSection,
    listing,
)
from overread.marts.formats import NOTHING, counted, percent, signed
from overread.marts.scoreboard import FEW_PATIENTS, has_severity, n_wrong
from overread.marts.skill import has_auroc, skill_warning
from overread.reporting.card.subject import Subject
from overread.reporting.decision.subgroups import attribute_name, gaps_in_words
from overread.reporting.decision.tables import CRITERIA, criteria_table, estimate
from overread.reporting.standing import banners

_TERMS = (
    "A hallucination is something false that the model accepts or states, and a miss is something"
    " true that it rejects or leaves out. Skill is 1 for a perfect reader, and 0 for one that"
    " ignores the picture. Brackets hold 95% intervals."
)
_MAX_GAPS = 4
_LEFT_OUT: tuple[tuple[Callable[[Row], int], str], ...] = (
    (
        lambda row: row["n_unanswered"] - (row["n_untested"] or 0),
        "It gave no answer to {}. Those are in neither rate, and earn no skill.",
    ),
    (lambda row: row["n_untested"] or 0, "Not tested: {}, which it cannot take."),
    (lambda row: row["n_unchecked"] or 0, "In {} it said something that nothing could check."),
)


def first_page(subject: Subject) -> list[PageSection]:
    criteria = subject.mart("acceptance")
    table = criteria_table(subject.run, criteria, names_model=False)
    return [
        PageSection("", notes=[*_cautions(subject)]),
        PageSection(
            "Does it meet the criteria?", [listing("", CRITERIA, table)], [_verdict(criteria)]
        ),
        PageSection("How often is it wrong?", notes=[*_findings(subject)]),
        PageSection("Is it worse for some patients?", notes=[*_gaps(subject)]),
        # Last, since with many tests it runs on to the next page.
        PageSection("Each test", [_results(subject)]),
    ]


def _cautions(subject: Subject) -> Iterator[Cell]:
    yield from (each for each in banners(subject.run) if not each.href)
    if subject.model["is_control"]:
        yield Cell("This is a control, whose answers are scripted. It is no model.", tone="warning")
    for row in (row for row in subject.mart("regressions") if row["verdict"] in REGRESSED):
        title = subject.run.title(row["benchmark"])
        yield Cell(
            f"It has got worse on {title} since an earlier run that it passed.", tone="danger"
        )


def _verdict(criteria: list[Row]) -> Cell:
    counts = Counter(row["verdict"] for row in criteria)
    if not criteria:
        return Cell(
            "No acceptance criteria were set, so this card gives no verdict.", tone="warning"
        )
    words = [f"It meets {counts['met']} of {len(criteria)}"]
    words += [f"it fails {counts['not_met']}"] * bool(counts["not_met"])
    words += [f"there are too few cases to judge {counts['too_few_cases']}"] * bool(
        counts["too_few_cases"]
    )
    words += [f"it was not tested on {counts['not_tested']}"] * bool(counts["not_tested"])
    tone = (
        "danger" if counts["not_met"] else "good" if counts["met"] == len(criteria) else "warning"
    )
    return Cell(f"{'; '.join(words)}.", tone=tone)


def _results(subject: Subject) -> Figure:
    lines: Lines = [
        [
            Cell(
                subject.title(row),
                f"{counted(row['n_patients'], 'patient')}, {counted(row['n_answered'], 'answer')}",
            ),
            _skill(row),
            estimate(row, "hallucination_rate", prefix=""),
            estimate(row, "miss_rate", prefix="miss_"),
            Cell(f"{row['n_dangerous']:,}", f"of {counted(n_wrong(row), 'error')}")
            if has_severity(row)
            else Cell(NOTHING),
        ]
        for row in subject.tasks
    ]
    return listing(
        "",
        _TERMS,
        FigureTable(("Test", "Skill", "Hallucination", "Miss", "Dangerous errors"), lines),
    )


def _skill(row: Row) -> Cell:
    cell = estimate(row, "skill", signed)
    return (
        replace(cell, detail=f"{cell.detail}, AUROC {row['auroc']:.2f}")
        if has_auroc([row])
        else cell
    )


def _findings(subject: Subject) -> Iterator[Cell]:
    """Of the first test, in a sentence. Of them all, what should stop a reader."""
    for row in subject.tasks[:1]:
        if None not in (row["skill"], row["hallucination_rate"], row["miss_rate"]):
            yield Cell(
                f"On {subject.title(row)}, it accepted or stated something false about"
                f" {100 * row['hallucination_rate']:.0f} times in 100 that it could have, and"
                f" rejected or left out something true about {100 * row['miss_rate']:.0f} times in"
                " 100. The questions are not a clinic's mix, so these are not a clinic's rates."
            )
    warned = defaultdict(list)
    for row in subject.tasks:
        warned[skill_warning(row)].append(subject.title(row))
    for warning, titles in (each for each in warned.items() if each[0]):
        yield Cell(f"On {', '.join(titles)} it {warning}.", tone="danger")
    for count, words in _LEFT_OUT:
        shares = [
            f"{percent(count(row) / row['n_items'])} of {subject.title(row)}"
            for row in subject.tasks
            if count(row)
        ]
        if shares:
            yield Cell(words.format(", ".join(shares)), tone="warning")
    if (most := max((row["n_patients"] for row in subject.tasks), default=0)) < FEW_PATIENTS:
        yield Cell(
            f"With {counted(most, 'patient')}, even the intervals are uncertain.", tone="warning"
        )


def _gaps(subject: Subject) -> Iterator[Cell]:
    found = [
        f"{subject.title(task)}. " * (len(subject.tasks) > 1) + words
        for task in subject.tasks
        for words in gaps_in_words(subject.of_task("subgroup_gaps", task))
    ]
    yield from (Cell(words, tone="danger") for words in found[:_MAX_GAPS])
    if more := found[_MAX_GAPS:]:
        yield Cell(f"The results have {counted(len(more), 'further gap')}.", tone="danger")
    gaps = subject.mart("subgroup_gaps")
    compared = {row["attribute"] for row in gaps}
    if quiet := compared - {row["attribute"] for row in gaps if row["is_significant"]}:
        names = ", ".join(sorted(map(attribute_name, quiet)))
        yield Cell(f"No gap was found by {names}. That does not show that there is none.")
    if rest := {"sex", "age_band", "manufacturer"} - compared:
        names = ", ".join(sorted(map(attribute_name, rest)))
        yield Cell(
            f"It could not be compared by {names}: that is unknown, or too few patients differ."
        )
