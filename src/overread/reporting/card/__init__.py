"""The safety card: one model's results as one printable file, with nothing restricted in it."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from overread.marts.figures import Cell
from overread.marts.formats import counted, model_name
from overread.marts.published import PublishedRun
from overread.reporting.card import methods
from overread.reporting.card.results import results
from overread.reporting.card.subject import Subject
from overread.reporting.card.summary import first_page


def card_html(run: PublishedRun, model: str, decoding: str | None = None) -> str:
    assert not run.sees_restricted, "a card goes to people who may see no patient's data"
    subject = Subject.of(run, model, decoding)
    # In the order of TRIPOD-LLM's sections.
    parts = {
        "Methods": [methods.identity(subject), methods.cohort(subject), methods.reference(subject)],
        "Results": list(results(subject)),
        "Limitations": [methods.untested(subject), methods.warnings(subject)],
        "Open science": [methods.reproduction(subject)],
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.tests["cell"] = lambda value: isinstance(value, Cell)
    return environment.from_string((files(__package__) / "card.html").read_text("utf-8")).render(
        name=model_name(subject.who),
        night=run.night,
        patients=counted(sum(row["n_patients"] for row in run.sources), "patient"),
        sources=", ".join(row["source"] for row in run.sources),
        summary=first_page(subject),
        parts=parts,
    )
