"""What changed since the last run."""

import re

from overread.core import verdicts
from overread.core.tables import Row
from overread.marts.figures import (
    WRONG,
    Cell,
    Figure,
    FigureTable,
    Lines,
    PageSection,
    change,
    link,
    listing,
)
from overread.marts.formats import counted, model_name, percent, spaced
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import step_label
from overread.marts.skill import has_skill
from overread.reporting.standing import sentence

_MAX_MOVES = 12
_NEWLY_WRONG = """
    select count(*) as n from newly_wrong
    where model = $model and decoding = $decoding and benchmark = $benchmark
"""
_TONES = {
    **dict.fromkeys(verdicts.REGRESSED, "danger"),
    **dict.fromkeys((verdicts.INCONCLUSIVE, verdicts.NOT_SCORED), "warning"),
    verdicts.BETTER: "good",
}


def headlines(run: PublishedRun) -> list[Cell]:
    """The regression gate's verdict, for the top of the page."""
    gated = run.mart("regressions", is_gated=True)
    notes = [
        Cell(
            f"{'Regression' if row['verdict'] in verdicts.REGRESSED else 'No verdict'}:"
            f" {model_name(row)} on {run.title(row['benchmark'])}. {_plainly(row['reason'])}",
            *_newly_wrong(run, row),
            tone=_TONES[row["verdict"]],
        )
        for row in gated
        if row["verdict"] in (*verdicts.REGRESSED, verdicts.INCONCLUSIVE)
    ]
    compared = [row for row in gated if row["verdict"] != verdicts.NO_BASELINE]
    if compared and not notes:
        words = f"The gate found no regression in {counted(len(compared), 'comparison')}."
        if limits := [row["detectable_change"] for row in compared if _could_miss(row)]:
            words += f" It could have missed a rise of up to {100 * max(limits):.1f} points."
        return [Cell(words, href="#since-the-last-run", tone="good")]
    return notes


def changes(run: PublishedRun) -> PageSection:
    figures = [_verdicts(run), _moves(run)]
    notes = []
    if not run.manifest.parent:
        notes.append(Cell("No earlier run was published, so there is nothing to compare with."))
    elif not any(figure.panels for figure in figures):
        notes.append(Cell("This run has no verdict of the gate; 'overread compare' gives one."))
    items = run.mart("version_changes", baseline="previous")
    added, removed = (sum(row[name] for row in items) for name in ("n_added", "n_removed"))
    if added or removed:
        words = f"The benchmark changed: {counted(added, 'item')} added and {removed:,} removed."
        notes.append(Cell(f"{words} Changes are measured on the rest.", tone="warning"))
    return PageSection("Since the last run", figures if run.manifest.parent else [], notes)


def _could_miss(row: Row) -> bool:
    return row["verdict"] != verdicts.UNCHANGED and row["detectable_change"] is not None


def _newly_wrong(run: PublishedRun, row: Row) -> tuple[str, str, int | None]:
    """The words, address and length of the list behind a verdict."""
    if not run.has("newly_wrong"):
        return (
            "Open all its errors, old and new.",
            link(row, condition="plain", outcome=WRONG),
            None,
        )
    key = {name: row[name] for name in ("model", "decoding", "benchmark")}
    count = run.rows(_NEWLY_WRONG, key)[0]["n"]
    if not count:
        return "", "", None
    return (
        f"Open the {count:,} that are newly wrong or unanswered.",
        link(row, since="baseline"),
        count,
    )


def _plainly(reason: str) -> str:
    """The gate's reason is written for a log, with hashes and fractions."""
    reason = re.sub(r" \(\w+ to \w+\)|(?<=\()\w+ to \w+: ", "", reason)
    reason = re.sub(
        r"(?:(?<=under )|(?<=[+-]))\d\.\d{3}\b", lambda x: f"{100 * float(x[0]):.1f} points", reason
    )
    return sentence(re.sub(r"\b\d\.\d{3}\b", lambda found: percent(float(found[0])), reason))


def _changes(run: PublishedRun, row: Row) -> list[Cell]:
    cases = {
        "hallucination": {"outcome": "hallucination"},
        "miss": run.labels_of(row["benchmark"]).miss_cases,
    }
    return [
        change(row, f"{name}_change", href=link(row, condition="plain", **own))
        for name, own in cases.items()
    ]


def _verdicts(run: PublishedRun) -> Figure:
    controls = {row["model"] for row in run.models if row["is_control"]}
    rows = sorted(
        run.mart("regressions"),
        key=lambda row: (row["verdict"] not in verdicts.REGRESSED, row["model"] in controls),
    )
    lines: Lines = [
        [
            Cell(
                model_name(row) + " (control)" * (row["model"] in controls),
                run.title(row["benchmark"]),
            ),
            Cell(
                spaced(row["verdict"]),
                "" if row["is_gated"] else "not gated",
                tone=_TONES.get(row["verdict"], ""),
            ),
            *_changes(run, row),
            f"{100 * row['detectable_change']:.1f}" if _could_miss(row) else "",
            Cell("", _plainly(row["reason"]) + _against(run, row)),
        ]
        for row in rows
        # A control that did as it did before is no news.
        if row["is_gated"] or row["model"] not in controls or row["verdict"] in _TONES
    ]
    return listing(
        "The regression gate",
        "Each model against an earlier run that it passed, in percentage points, on shared items. A"
        " rise in hallucination under 'could miss' is found less than 4 times in 5.",
        FigureTable(("Model", "Verdict", "Hallucination", "Miss", "Could miss", "Why"), lines),
    )


def _against(run: PublishedRun, row: Row) -> str:
    baseline = row["baseline_run_id"]
    return f" Against run {baseline}." if baseline not in (None, run.manifest.parent) else ""


def _moves(run: PublishedRun) -> Figure:
    def size(row: Row) -> float:
        return float(max(abs(row[f"{name}_change"] or 0) for name in ("hallucination", "miss")))

    rows = run.mart("rate_trends", baseline="previous", condition="plain")
    moved = sorted(filter(size, rows), key=size, reverse=True)
    skill = ["Skill"] * has_skill(rows)
    lines = [
        [
            *(model_name(row), step_label(row), *_changes(run, row)),
            *(change(row, "skill_change", more_is_better=True) for _ in skill),
            *(row["n_shared"], row["n_patients"]),
        ]
        for row in moved[:_MAX_MOVES]
    ]
    largest = f" These are the {_MAX_MOVES} largest of {len(moved):,}." * (len(moved) > _MAX_MOVES)
    return listing(
        "Where the steps moved",
        "Against the run before. Of many such intervals, one in twenty leaves out zero by chance."
        + largest,
        FigureTable(
            ("Model", "Step", "Hallucination", "Miss", *skill, "Shared items", "Patients"), lines
        ),
    )
