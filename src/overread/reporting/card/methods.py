"""The card's account of what was tested, on whom, and what was not."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator

from overread.benchmarks.installed import with_built_in
from overread.benchmarks.warnings import warnings_of
from overread.core.requests import CONDITIONS
from overread.marts.figures import Cell, FigureTable, Lines, PageSection, listing
from overread.marts.formats import NOTHING, counted, percent, spaced
from overread.pipeline.compare.scored_models import model_hash
from overread.reporting.card.subject import Subject
from overread.reporting.standing import sentence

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
    lines = [[spaced(name).capitalize(), value] for name, value in values.items()]
    caption = "The hash covers all that its answers depend on. Another hash is another model."
    return PageSection("The model", [listing("", caption, FigureTable(("Of", "Value"), lines))])


def cohort(subject: Subject) -> PageSection:
    run = subject.run
    about = {row["source"]: row for row in run.rows(_COHORT)}
    lines: Lines = []
    for row in run.sources:
        own = about[row["source"]]
        ages = "{1:.0f} ({0:.0f} to {2:.0f})".format(*own["ages"]) if own["ages"] else NOTHING
        counts = row["n_patients"], row["n_studies"], own["n_female"], own["n_male"]
        lines.append([Cell(row["source"], own["modality"]), *counts, ages])
    names = ("Source", "Patients", "Studies", "Female", "Male", "Median age (quartiles)")
    rejected = run.rows("select source, kind, count(*) as n from rejects group by all order by all")
    out = [
        f"{row['n']:,} files or rows of {row['source']} {_REJECTS[row['kind']]}" for row in rejected
    ]
    for row in subject.tasks:
        for name, why in (
            ("n_excluded", "were of its training patients"),
            ("n_unanswered", "got no answer"),
        ):
            out += [f"{counted(row[name], 'item')} of {subject.title(row)} {why}"] * bool(row[name])
    note = Cell(
        f"Left out: {'; '.join(out)}." if out else "No study was rejected, and no item left out."
    )
    return PageSection(
        "The cohort and its exclusions", [listing("", "", FigureTable(names, lines))], [note]
    )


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
    return PageSection("The reference standard and its review", notes=list(map(Cell, notes)))


def untested(subject: Subject) -> PageSection:
    return PageSection(
        "What was not tested", notes=list(map(Cell, (*_untested(subject), *_ALWAYS)))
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
    messages = (row["message"] for row in warnings_of(subject.run))
    own = [each for each in messages if each.split()[0].rstrip(":") not in others]
    names = (subject.model["model"], *(row["source"] for row in subject.run.sources))
    return PageSection("Warnings of the run", notes=[Cell(sentence(each, names)) for each in own])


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
    lines: Lines = [
        ["This card", Cell(f"overread {shlex.join(card)} --out card.html", tone="code")],
        ["The run", Cell(" ".join(filter(None, ("overread run", *flags))), tone="code")],
        ["Its config", f"config_text in runs/{night['run_id']}/plan.json, in the store"],
        ["Benchmark version", run.version],
        ["Overread version", night["overread_version"]],
    ]
    return PageSection("How to reproduce it", [listing("", "", FigureTable(("For", "Use"), lines))])
