"""The card's account of what was tested, on whom, and what was not."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator

from overread.benchmarks.installed import with_built_in
from overread.core.requests import CONDITIONS
from overread.core.tables import Row
from overread.marts.columns import PATIENTS, Column
from overread.marts.formats import NOTHING, counted, percent, sentence, spaced
from overread.marts.results import Note, PageSection, ResultTable
from overread.pipeline.compare.scored_models import model_hash
from overread.reporting.card.subject import Subject

_MAX_VALUE = 160
_REJECTS = {
    "unusable": "could not be read",
    "missing": "were not on disk",
    "unlisted": "had no labels",
}
_COHORT = """
    select source, string_agg(distinct modality, ', ' order by modality) as modality,
        count(distinct patient_id) filter (where sex = 'female') as n_female,
        count(distinct patient_id) filter (where sex = 'male') as n_male,
        if(count(age_years) >= 10, quantile_cont(age_years, [0.25, 0.5, 0.75]), null) as ages
    from studies group by source
"""
_ALWAYS = (
    "Use in a clinic: no reader worked with the model, and no patient's outcome was followed.",
    "Patients, scanners and findings other than those listed here.",
    "Whether the model saw these scans in training, beyond what its config declares.",
    "The wording and the severity policy that come with Overread are model-written.",
)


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
    return PageSection("The model", [_pairs("Of", "Value", values, caption)])


def cohort(subject: Subject) -> PageSection:
    run = subject.run
    about = {row["source"]: row for row in run.rows(_COHORT)}
    columns = [
        Column("Source", "source", details=[Column("Modality", "modality")]),
        PATIENTS,
        Column("Studies", "n_studies"),
        Column("Female", "n_female"),
        Column("Male", "n_male"),
        Column("Median age (quartiles)", "ages", "{0[1]:.0f} ({0[0]:.0f} to {0[2]:.0f})".format),
    ]
    rows = [row | about[row["source"]] for row in run.sources]
    table = ResultTable("cohort", "", rows=lambda run: rows, columns=columns)
    out = [
        f"{row['n']:,} files or rows of {row['source']} {_REJECTS[row['kind']]}"
        for row in run.reject_counts
    ]
    for row in subject.tests:
        for name, why in (
            ("n_excluded", "were of its training patients"),
            ("n_unanswered", "got no answer"),
        ):
            if row[name]:
                out.append(f"{counted(row[name], 'item')} of {run.test_title(row)} {why}")
    note = Note(
        f"Left out: {'; '.join(out)}." if out else "No study was rejected, and no item left out."
    )
    return PageSection("The cohort and its exclusions", [table], [note])


def reference(subject: Subject) -> PageSection:
    reviewed = (
        f"{percent(row['reviewed_share'])} of {subject.run.title(row['benchmark'])}"
        for row in subject.mart("pooled_rates", condition="plain")
    )
    notes = [
        "The truth comes from each source's own labels, reports, boxes and masks, and has their"
        " errors.",
        f"Items that a person has reviewed and accepted: {', '.join(reviewed) or 'none'}.",
        "Every interval has the patient as its unit, since one patient's answers are alike.",
    ]
    return PageSection("The reference standard and its review", notes=list(map(Note, notes)))


def untested(subject: Subject) -> PageSection:
    return PageSection(
        "What was not tested", notes=list(map(Note, (*_untested(subject), *_ALWAYS)))
    )


def _untested(subject: Subject) -> Iterator[str]:
    if others := [spec.title for spec in with_built_in() if spec.name not in subject.benchmarks]:
        yield f"These benchmarks: {', '.join(others)}."
    asked = {row["condition"] for row in subject.mart("pooled_rates") if row["n_answered"]}
    if conditions := [spaced(name) for name in CONDITIONS if name not in asked]:
        yield f"These changes to the prompt or the picture: {', '.join(conditions)}."
    claims: Counter[str] = Counter()
    for row in subject.run.mart("coverage"):
        claims[spaced(row["claim"])] += row["n_claims"] * (row["reason"] == "asked")
    if never := sorted(name for name, count in claims.items() if not count):
        yield f"These kinds of claim, for which the cohort has no fit facts: {', '.join(never)}."


def warnings(subject: Subject) -> PageSection:
    others = {row["model"] for row in subject.run.models} - {subject.model["model"]}
    messages = (row["message"] for row in subject.run.mart("warnings"))
    kept = [text for text in messages if text.split()[0].rstrip(":") not in others]
    names = (subject.model["model"], *(row["source"] for row in subject.run.sources))
    return PageSection("Warnings of the run", notes=[Note(sentence(text, names)) for text in kept])


def reproduction(subject: Subject) -> PageSection:
    run, night = subject.run, subject.run.night
    flags = [f"--frozen {night['frozen']}" if night["frozen"] else "", night["narrowed"]]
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
        "The run": " ".join(filter(None, ("overread run", *flags))),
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
