"""The safety card: one model's results as one printable file, with nothing restricted in it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from overread.core.tables import Row
from overread.marts.columns import CARD
from overread.marts.formats import counted, model_name
from overread.marts.published import PublishedRun
from overread.marts.results import PageSection
from overread.reporting.card import methods
from overread.reporting.card.subject import Subject
from overread.reporting.card.summary import first_page
from overread.reporting.render.html import card_document, card_section
from overread.reporting.results import decision, safety
from overread.reporting.results.pages import results_of

_MAX_PARTS = 4
_SHARED_RESULTS = {
    "By finding": decision.FINDINGS,
    "By severity": safety.SEVERITY,
    "By subgroup": decision.SUBGROUPS,
    "Gaps between subgroups": decision.GAPS,
    "What it could take alone": decision.SELECTIVE,
    "Predictive values": decision.PREDICTIVE_VALUES,
    "Sample size": decision.SAMPLE_SIZES,
}


def card_html(run: PublishedRun, model: str, decoding: str | None = None) -> str:
    assert not run.sees_restricted, "a card goes to people who may see no patient's data"
    subject = Subject.of(run, model, decoding)

    def laid_out(*sections: PageSection) -> list[Row]:
        return [card_section(run, section, subject.is_about) for section in sections]

    # In the order of TRIPOD-LLM's sections.
    parts = {
        "Methods": laid_out(
            methods.identity(subject), methods.cohort(subject), methods.reference(subject)
        ),
        "Results": list(_results(subject)),
        "Limitations": laid_out(methods.untested(subject), methods.warnings(subject)),
        "Open science": laid_out(methods.reproduction(subject)),
    }
    return card_document(
        name=model_name(subject.who),
        night=run.night,
        patients=counted(sum(row["n_patients"] for row in run.sources), "patient"),
        sources=", ".join(row["source"] for row in run.sources),
        summary=laid_out(*first_page(subject)),
        parts=parts,
    )


def _results(subject: Subject) -> Iterator[Row]:
    run, n_parts = subject.run, Counter(test["benchmark"] for test in subject.tests)
    for benchmark in subject.benchmarks:
        for result in results_of(run, benchmark, CARD):
            title = f"{run.title(benchmark)}. " * (len(subject.benchmarks) > 1) + result.title
            yield card_section(run, PageSection(title, [result]), subject.is_about)
    controls = PageSection(safety.CONTROLS.title, [safety.CONTROLS])
    yield card_section(run, controls, lambda row: row["benchmark"] in subject.benchmarks)

    def is_shown(row: Row) -> bool:
        # A benchmark of many parts would fill pages, and has its own sections above.
        return subject.is_about(row) and 0 < n_parts[row["benchmark"]] <= _MAX_PARTS

    for title, table in _SHARED_RESULTS.items():
        table = replace(table, if_empty="Not measured: too few answers bear on it.")
        yield card_section(run, PageSection(title, [table]), is_shown)
