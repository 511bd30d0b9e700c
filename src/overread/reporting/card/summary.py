"""The card's first page, in plain words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from overread.core.tables import Row
from overread.core.verdicts import REGRESSED
from overread.marts.formats import counted, percent, signed, spaced
from overread.marts.rates import FEW_PATIENTS
from overread.marts.results import Note, PageSection
from overread.marts.skill import skill_warning
from overread.reporting.card.subject import Subject
from overread.reporting.results.decision import CRITERIA, attribute_name
from overread.reporting.results.safety import TESTS
from overread.reporting.standing import banners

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
    return [
        PageSection("", notes=[*_cautions(subject)]),
        PageSection(
            "Does it meet the criteria?", [CRITERIA], [_verdict(subject.mart("acceptance"))]
        ),
        PageSection("How often is it wrong?", notes=[*_findings(subject)]),
        PageSection("Is it worse for some patients?", notes=[*_gaps(subject)]),
        # Last, since with many tests it runs on to the next page.
        PageSection(TESTS.title, [TESTS]),
    ]


def _cautions(subject: Subject) -> Iterator[Note]:
    yield from (banner for banner in banners(subject.run) if not banner.href)
    if subject.model["is_control"]:
        yield Note("This is a control, whose answers are scripted. It is no model.", tone="warning")
    for row in (row for row in subject.mart("regressions") if row["verdict"] in REGRESSED):
        title = subject.run.title(row["benchmark"])
        yield Note(
            f"It has got worse on {title} since an earlier run that it passed.", tone="danger"
        )


def _verdict(criteria: list[Row]) -> Note:
    counts = Counter(row["verdict"] for row in criteria)
    if not criteria:
        return Note(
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
    return Note(f"{'; '.join(words)}.", tone=tone)


def _findings(subject: Subject) -> Iterator[Note]:
    """Put the first test in a sentence, and add what should stop a reader in any test."""
    for row in subject.tests[:1]:
        if None not in (row["skill"], row["hallucination_rate"], row["miss_rate"]):
            yield Note(
                f"On {subject.run.test_title(row)}, it accepted or stated something false about"
                f" {100 * row['hallucination_rate']:.0f} times in 100 that it could have, and"
                f" rejected or left out something true about {100 * row['miss_rate']:.0f} times in"
                " 100. The questions are not a clinic's mix, so these are not a clinic's rates."
            )
    warned = defaultdict(list)
    for row in filter(skill_warning, subject.tests):
        warned[skill_warning(row)].append(subject.run.test_title(row))
    for warning, titles in warned.items():
        yield Note(f"On {', '.join(titles)} it {warning}.", tone="danger")
    for count, words in _LEFT_OUT:
        shares = [
            f"{percent(count(row) / row['n_items'])} of {subject.run.test_title(row)}"
            for row in subject.tests
            if count(row)
        ]
        if shares:
            yield Note(words.format(", ".join(shares)), tone="warning")
    if (most := max((row["n_patients"] for row in subject.tests), default=0)) < FEW_PATIENTS:
        yield Note(
            f"With {counted(most, 'patient')}, even the intervals are uncertain.", tone="warning"
        )


def _gaps(subject: Subject) -> Iterator[Note]:
    gaps = subject.mart("subgroup_gaps")
    sentences = [
        f"{subject.run.test_title(test)}. " * (len(subject.tests) > 1) + words
        for test in subject.tests
        for words in _gaps_in_words(
            subject.mart("subgroup_gaps", benchmark=test["benchmark"], part=test["part"])
        )
    ]
    yield from (Note(words, tone="danger") for words in sentences[:_MAX_GAPS])
    if more := sentences[_MAX_GAPS:]:
        yield Note(f"The results have {counted(len(more), 'further gap')}.", tone="danger")
    compared = {row["attribute"] for row in gaps}
    if quiet := compared - {row["attribute"] for row in gaps if row["is_significant"]}:
        names = ", ".join(sorted(map(attribute_name, quiet)))
        yield Note(f"No gap was found by {names}. That does not show that there is none.")
    if rest := {"sex", "age_band", "manufacturer"} - compared:
        names = ", ".join(sorted(map(attribute_name, rest)))
        yield Note(
            f"It could not be compared by {names}: that is unknown, or too few patients differ."
        )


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
