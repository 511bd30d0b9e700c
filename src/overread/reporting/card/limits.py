"""What a card cannot say: what was not tested, and the run's warnings."""

from collections import Counter
from collections.abc import Iterable, Iterator

from overread.benchmarks.installed import with_built_in
from overread.core.decodings import GREEDY
from overread.core.requests import CONDITIONS
from overread.marts.formats import model_name, sentence, spaced
from overread.marts.results import Note, PageSection
from overread.reporting.card.subject import Subject
from overread.reporting.results.decision import attribute_name

_NEVER_TESTED = (
    "Use in a clinic: no reader worked with the model, and no patient's outcome was followed.",
    "Patients, scanners and findings other than those on this card.",
    "Whether the model saw these cases in training, beyond what was declared.",
)


def untested(subject: Subject) -> PageSection:
    notes = [Note(words) for words in (*_untested(subject), *_NEVER_TESTED)]
    return PageSection("What was not tested", notes=notes)


def _untested(subject: Subject) -> Iterator[str]:
    if others := [spec.title for spec in with_built_in() if spec.name not in subject.benchmarks]:
        yield f"These benchmarks: {', '.join(others)}."
    if shares := subject.shares(lambda row: row["n_untested"] or 0):
        yield f"Questions of a kind that the model cannot take: {shares}."
    compared = {row["attribute"] for row in subject.mart("subgroup_gaps")}
    if rest := {"sex", "age_band", "manufacturer"} - compared:
        names = ", ".join(sorted(map(attribute_name, rest)))
        yield f"Differences by {names}: that is unknown, or too few patients differ."


def further(subject: Subject) -> PageSection:
    return PageSection("Further limits", notes=list(map(Note, _further(subject))))


def _further(subject: Subject) -> Iterator[str]:
    asked = {row["condition"] for row in subject.mart("pooled_rates") if row["n_answered"]}
    if conditions := ", ".join(spaced(name) for name in CONDITIONS if name not in asked):
        yield f"These changes to the prompt or the picture were not tested: {conditions}."
    claims: Counter[str] = Counter()
    for row in subject.run.mart("coverage"):
        claims[spaced(row["claim"])] += row["n_claims"] * (row["reason"] == "asked")
    if never := ", ".join(sorted(name for name, count in claims.items() if not count)):
        yield f"These kinds of claim were not tested, for want of suitable cases: {never}."
    yield "The wording and the severity policy that come with Overread are model-written."


def warnings(subject: Subject) -> PageSection:
    """List the warnings that are about no other model or decoding. Those on sources come last."""
    run, name = subject.run, subject.model["model"]
    scored = {model_name(row) for row in run.counts if row["decoding"] != GREEDY}
    others = ({row["model"] for row in run.models} - {name}) | (scored - {model_name(subject.who)})
    sources = [row["source"] for row in run.sources]

    def begins_with(text: str, names: Iterable[str]) -> bool:
        return text.startswith(tuple(start + end for start in names for end in " :"))

    messages = (row["message"] for row in run.mart("warnings"))
    kept = [text for text in messages if not begins_with(text, others)]
    kept.sort(key=lambda text: begins_with(text, sources))
    if kept and len({row["decoding"] for row in run.counts if row["model"] == name}) > 1:
        kept.insert(0, "A count in these warnings can include the model's other decodings")
    notes = [Note(sentence(text, (name, *sources))) for text in kept]
    return PageSection("Warnings of the run", notes=notes)
