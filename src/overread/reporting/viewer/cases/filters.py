"""The choices above the cases."""

from overread.core.tables import Row
from overread.marts.columns import WRONG
from overread.marts.formats import SEVERITIES, STEPS, spaced
from overread.marts.published import PublishedRun
from overread.reporting.viewer.cases.search import CaseSearch
from overread.store.query import literal

_OUTCOMES = {
    WRONG: "any error",
    "hallucination": "hallucination",
    "miss": "miss",
    "correct": "correct",
    "unchecked": "unchecked",
    "unanswered,unjudged": "unanswered",
}


def filters(run: PublishedRun, benchmark: str) -> Row:
    """List each filter's values and their labels. A filter that offers no choice is left out."""
    rates = [row for row in run.counts if row["benchmark"] == benchmark]
    errors = run.mart("hallucination_severity", benchmark=benchmark)
    table = CaseSearch(run, benchmark).case_list.findings
    where = f" where benchmark = {literal(benchmark)}" * (table == "outcomes")
    findings = run.rows(f"select distinct finding from {table}{where}")

    def values(rows: list[Row], name: str) -> list[str]:
        return sorted({str(row[name]) for row in rows if row.get(name) is not None})

    choices: dict[str, dict[str, str]] = {
        "model": {
            row["model"]: row["model"] + " (control)" * row["is_control"] for row in run.models
        },
        "outcome": _OUTCOMES,
        "step": {step: STEPS[int(step)] for step in values(rates, "step")},
        "part": {name: spaced(name) for name in values(rates, "part")},
        "finding": {name: spaced(name) for name in values(findings, "finding")},
        "severity": {str(level): name for level, name in SEVERITIES.items() if errors},
        "category": {name: spaced(name) for name in values(errors, "category")},
        **{
            name: {value: value for value in values(rates, name)}
            for name in ("source", "condition", "decoding")
        },
    }
    sources = values(rates, "source")
    return {
        "title": run.title(benchmark),
        # As pairs, since a browser would put keys that are numbers in its own order.
        "choices": {
            name: list(labels.items()) for name, labels in choices.items() if len(labels) > 1
        },
        "withheld": [name for name in run.withheld if name in sources],
    }
