"""The choices above the cases."""

from overread.tables import Row
from overread.viewer.figures import WRONG
from overread.viewer.published import Published
from overread.viewer.wording import SEVERITIES, STEPS, spaced, title

_OUTCOMES = {
    WRONG: "any error",
    "hallucination": "hallucination",
    "miss": "miss",
    "correct": "correct",
    "unanswered,unjudged": "unanswered",
}
_FINDINGS = {"reports": "reference_findings", "vqa": "questions", "traces": "gold_traces"}


def filters(run: Published, benchmark: str) -> Row:
    """Each filter's values and their labels. One that offers no choice is left out."""
    rates = run.mart("hallucination_rates", benchmark=benchmark)
    errors = run.mart("hallucination_severity", benchmark=benchmark)
    if benchmark == "vqa":
        rates += [{**row, "part": "open"} for row in run.mart("vqa_scores") if row["n_open"]]
    if benchmark == "traces":
        rates += [{"part": "answer"}]
    findings = run.rows(f"select distinct finding from {_FINDINGS.get(benchmark, 'statements')}")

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
            name: {each: each for each in values(rates, name)}
            for name in ("source", "condition", "decoding")
        },
    }
    sources = values(rates, "source")
    return {
        "title": title(benchmark),
        # As pairs, since a browser would put keys that are numbers in its own order.
        "choices": {name: list(own.items()) for name, own in choices.items() if len(own) > 1},
        "withheld": [name for name in run.withheld if name in sources],
    }
