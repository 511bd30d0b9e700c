"""The card's account of what was tested, how, and on whom."""

import json
import shlex
from collections.abc import Iterator

from overread.core.tables import Row
from overread.marts.columns import PATIENTS, Column
from overread.marts.formats import NOTHING, counted, percent, spaced
from overread.marts.results import Note, PageSection, ResultTable
from overread.pipeline.compare.scored_models import model_hash
from overread.reporting.card.subject import Subject
from overread.reporting.results.pages import display_of

_MAX_VALUE = 160
_REJECTS = {
    "unusable": "could not be read",
    "missing": "were not on disk",
    "unlisted": "had no labels",
}


def identity(subject: Subject) -> PageSection:
    known = json.loads(subject.model["identity"] or "{}")
    values = {"name": subject.model["model"], "decoding": subject.decoding}
    values |= {
        "hash": model_hash(subject.model["identity"]) or NOTHING,
        "kind": subject.model["kind"],
    }
    for name, value in known.items():
        text = value if isinstance(value, str) else json.dumps(value)
        if value not in (None, "", {}, []):
            values.setdefault(name, text[:_MAX_VALUE] + "…" * (len(text) > _MAX_VALUE))
    caption = "The hash covers all that its answers depend on. Another hash is another model."
    if subject.is_recorded:
        caption = "The hash covers its recorded answers. Overread cannot tell what gave them."
    return PageSection("The model", [_pairs("Of", "Value", values, caption)])


def benchmarks(subject: Subject) -> PageSection:
    leads = {
        subject.run.title(name): display_of(subject.run, name).lead for name in subject.benchmarks
    }
    notes = [Note(f"{title}: {lead}") for title, lead in leads.items() if lead]
    return PageSection("What each benchmark asks", notes=notes)


def cohort(subject: Subject) -> PageSection:
    columns = [
        Column("Source", "source"),
        Column("Modality", "modality"),
        PATIENTS,
        Column("Studies", "n_studies"),
        Column("Sex", _sexes),
        Column(
            "Median age (quartiles)",
            "ages",
            "{0[1]:.0f} ({0[0]:.0f} to {0[2]:.0f})".format,
            nothing="unknown, or too few",
        ),
    ]
    meaning = "These are the patients and studies about which this model gave an answer."
    table = ResultTable("cohort", "", meaning, rows=lambda run: subject.cohort, columns=columns)
    notes = list(_exclusions(subject)) or ["No study was rejected, and no question left out."]
    return PageSection("The cohort and its exclusions", [table], list(map(Note, notes)))


def _sexes(row: Row) -> str:
    if not row["n_with_sex"]:
        return "unknown"
    n_unknown = row["n_patients"] - row["n_with_sex"]
    known = f"{row['n_female']:,} female, {row['n_male']:,} male"
    return known + f", {n_unknown:,} unknown" * bool(n_unknown)


def _exclusions(subject: Subject) -> Iterator[str]:
    run = subject.run
    if n_others := sum(row["n_patients"] for row in run.sources) - subject.n_patients:
        yield f"The run has {counted(n_others, 'more patient')}, with no answer from this model."
    if n_excluded := sum(row["n_excluded"] for row in subject.tests):
        yield f"Left out, as it was trained on their patients: {counted(n_excluded, 'question')}."
    for row in run.reject_counts:
        yield f"Files or rows of {row['source']} that {_REJECTS[row['kind']]}: {row['n']:,}."


def reference(subject: Subject) -> PageSection:
    reviewed = [
        f"{percent(row['reviewed_share'])} of {subject.run.title(row['benchmark'])}"
        for row in subject.mart("pooled_rates", condition="plain")
        if row["reviewed_share"]
    ]
    origin = (
        "reference reports and labels" if subject.is_audited else "labels, reports, boxes and masks"
    )
    notes = [
        f"The truth comes from each source's own {origin}, and has their errors.",
        f"Questions that a person has reviewed and accepted: {', '.join(reviewed) or 'none'}.",
        "Every interval has the patient as its unit, since one patient's answers are alike.",
    ]
    return PageSection("The reference standard and its review", notes=list(map(Note, notes)))


def reproduction(subject: Subject) -> PageSection:
    run, night = subject.run, subject.run.night
    flags = [f"--frozen {night['frozen']}" if night["frozen"] else "", night["narrowed"]]
    command = ["overread audit FILE"] if subject.is_audited else ["overread run", *flags]
    card = [
        "card",
        subject.model["model"],
        "--decoding",
        subject.decoding,
        "--run",
        night["run_id"],
    ]
    uses = {
        "This card": f"overread {shlex.join(card)} --out card.html",
        "The run": " ".join(filter(None, command)),
        "Its config": f"config_text in runs/{night['run_id']}/plan.json, in the store",
        "Benchmark version": run.version,
        "Overread version": night["overread_version"],
    }
    return PageSection("How to reproduce it", [_pairs("For", "Use", uses, tone="code")])


def _pairs(key: str, value: str, pairs: Row, meaning: str = "", tone: str = "") -> ResultTable:
    """Make a table of two columns, with the headings `key` and `value`."""
    rows = [{"key": name, "value": text} for name, text in pairs.items()]
    columns = [
        Column(key, "key", lambda name: spaced(name).capitalize()),
        Column(value, "value", tone=tone),
    ]
    return ResultTable(key, "", meaning, rows=lambda run: rows, columns=columns)
