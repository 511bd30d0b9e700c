"""The card's summary, in plain words."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from overread.core.tables import Row
from overread.core.verdicts import REGRESSED
from overread.marts.columns import CARD
from overread.marts.formats import counted, percent, signed, spaced
from overread.marts.rates import FEW_PATIENTS
from overread.marts.results import Note, PageSection
from overread.marts.skill import skill_warning
from overread.reporting.card.subject import Subject
from overread.reporting.results.decision import FINDINGS, attribute_name
from overread.reporting.results.safety import in_test_order
from overread.reporting.standing import banners

_MAX_FINDINGS, _MAX_SOURCES = 6, 4
_LEFT_OUT: tuple[tuple[Callable[[Row], int], str], ...] = (
    (
        lambda row: row["n_unanswered"] - (row["n_untested"] or 0),
        "It gave no answer to {}. Those are in neither rate, and earn no skill.",
    ),
    (lambda row: row["n_unchecked"] or 0, "In {} it said something that nothing could check."),
)


def opening(subject: Subject) -> Note:
    """Say what was done with this model, and with how many patients."""
    if subject.is_audited:
        done = "compared this model's reports with references. It ran no model and saw no scan"
    elif subject.is_recorded:
        done = "graded answers that this model had given elsewhere. It did not run the model"
    else:
        done = "tested this model on scans whose answers are known"
    names = [row["source"] for row in subject.cohort]
    sources = ", ".join(names) if 0 < len(names) <= _MAX_SOURCES else counted(len(names), "source")
    # An audit's one source has no name that the user chose.
    cohort = counted(subject.n_patients, "patient") + f" from {sources}" * (not subject.is_audited)
    return Note(
        f"On {subject.run.night['finished_at']:%Y-%m-%d}, Overread {done}. The results rest on"
        f" {cohort}. The card informs a decision, and is no approval for clinical use."
    )


def cautions(subject: Subject) -> Iterator[Note]:
    yield from (banner for banner in banners(subject.run) if not banner.href)
    if subject.model["is_control"]:
        yield Note("This is a control, whose answers are scripted. It is no model.", tone="warning")
    worse = (row for row in subject.mart("regressions") if row["verdict"] in REGRESSED)
    if titles := ", ".join(subject.run.title(row["benchmark"]) for row in worse):
        words = f"It has got worse on {titles} since an earlier run that it passed."
        yield Note(words, tone="danger")


def errors(subject: Subject) -> PageSection:
    return PageSection("How often is it wrong?", notes=[*_errors(subject)])


def _errors(subject: Subject) -> Iterator[Note]:
    """Put the first test in a sentence, and add what should stop a reader in any test."""
    for row in subject.tests[:1]:
        if None not in (row["skill"], row["hallucination_rate"], row["miss_rate"]):
            yield Note(
                f"On {subject.run.test_title(row)}, it accepted or stated something false about"
                f" {100 * row['hallucination_rate']:.0f} times in 100 that it could have, and"
                f" rejected or left out something true about {100 * row['miss_rate']:.0f} times in"
                " 100. A clinic with another mix of cases would see other rates."
            )
    warned = defaultdict(list)
    for row in filter(skill_warning, subject.tests):
        warned[skill_warning(row)].append(row)
    for warning, tests in warned.items():
        yield Note(f"On {subject.titles(tests)} it {warning}.", tone="danger")
    for count, words in _LEFT_OUT:
        if shares := subject.shares(count):
            yield Note(words.format(shares), tone="warning")
    if (most := max((row["n_patients"] for row in subject.tests), default=0)) < FEW_PATIENTS:
        words = f"No test has more than {counted(most, 'patient')}, so the intervals are rough."
        yield Note(words, tone="warning")


def worst_findings(subject: Subject) -> PageSection:
    """Show the findings with the most errors, in the first test that has any findings."""

    def worst(rows: list[Row]) -> list[Row]:
        first = min(map(in_test_order, rows), default=None)
        rows = [row for row in rows if in_test_order(row) == first]
        return sorted(rows, key=lambda row: -row["n_hallucinations"] - row["n_misses"])[
            :_MAX_FINDINGS
        ]

    table = replace(FINDINGS, select={CARD: worst})
    return PageSection("The findings with the most errors", [table])


def gaps(subject: Subject) -> PageSection:
    return PageSection("Is it worse for some patients?", notes=[*_gaps(subject)])


def _gaps(subject: Subject) -> Iterator[Note]:
    if not (rows := subject.mart("subgroup_gaps")):
        yield Note("That is not known, since no two subgroups could be compared.")
    sentences = [
        f"{subject.run.test_title(test)}. " * (len(subject.tests) > 1) + words
        for test in subject.tests
        for words in _gaps_in_words(
            subject.mart("subgroup_gaps", benchmark=test["benchmark"], part=test["part"])
        )
    ]
    yield from (Note(words, tone="danger") for words in sentences)
    compared = {row["attribute"] for row in rows}
    if quiet := compared - {row["attribute"] for row in rows if row["is_significant"]}:
        names = ", ".join(sorted(map(attribute_name, quiet)))
        yield Note(f"No gap was found by {names}. That does not show that there is none.")


def _gaps_in_words(rows: list[Row]) -> Iterator[str]:
    """Describe the largest gap of each attribute that has one. A gap in skill comes first."""
    gaps = sorted(
        (row for row in rows if row["is_significant"]),
        key=lambda row: (row["measure"] == "skill", abs(row["gap"])),
    )
    for row in reversed({row["attribute"]: row for row in gaps}.values()):
        form = signed if row["measure"] == "skill" else percent
        first, second = (
            f"{form(row[f'value_{side}'])} for {row[f'subgroup_{side}']}"
            f" ({counted(row[f'n_patients_{side}'], 'patient')})"
            for side in "ab"
        )
        yield (
            f"There is a gap by {attribute_name(row['attribute'])}: its {spaced(row['measure'])} is"
            f" {first} and {second}."
        )
