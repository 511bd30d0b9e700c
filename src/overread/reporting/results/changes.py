"""What changed since the last run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from overread.core import verdicts
from overread.core.tables import Row
from overread.marts.columns import (
    MODEL,
    OVERVIEW,
    PATIENTS,
    WRONG,
    Change,
    Column,
    Remark,
    cases_link,
)
from overread.marts.formats import counted, model_name, sentence, spaced, step_label
from overread.marts.published import PublishedRun
from overread.marts.results import AnyResult, Note, PageSection, ResultTable
from overread.pipeline.compare.reasons import FOR_PAGES, reason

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


def headlines(run: PublishedRun) -> list[Note]:
    """Give the regression gate's reasons, each with a link to its cases."""
    return [
        replace(
            _newly_wrong(run, row),
            text=f"{'Regression' if row['verdict'] in verdicts.REGRESSED else 'No verdict'}:"
            f" {model_name(row)} on {run.title(row['benchmark'])}."
            f" {sentence(reason(row, FOR_PAGES))}",
            tone=_TONES[row["verdict"]],
        )
        for row in run.mart("regressions", is_gated=True)
        if row["verdict"] in (*verdicts.REGRESSED, verdicts.INCONCLUSIVE)
    ]


def any_worse(run: PublishedRun) -> list[Note]:
    """Say in short which models got worse, whether or not that fails the night."""
    rows = [row for row in _verdicts(run) if row["is_gated"] or not row["is_control"]]
    compared = [row for row in rows if row["verdict"] != verdicts.NO_BASELINE]
    if not compared:
        return [Note("No model was compared with an earlier run.")]
    notes, href = [], "#since-the-last-run"
    for words, tone in (("Yes:", "danger"), ("No verdict:", "warning")):
        titles = defaultdict(list)
        for row in (row for row in compared if _TONES.get(row["verdict"]) == tone):
            titles[model_name(row)].append(row["title"])
        if where := "; ".join(f"{name} on {', '.join(titles[name])}" for name in titles):
            notes.append(Note(words, f"{where}.", href, tone))
    if notes and notes[0].tone == "warning":
        return [Note("None was found to."), *notes]
    words = f"None was found to, in {counted(len(compared), 'comparison')}."
    if limits := [limit for limit in map(_could_miss, compared) if limit is not None]:
        words += f" A rise of up to {100 * max(limits):.1f} points could be missed."
    return notes or [Note(words, href=href, tone="good")]


def _could_miss(row: Row) -> float | None:
    return None if row["verdict"] == verdicts.UNCHANGED else row["detectable_change"]


def _newly_wrong(run: PublishedRun, row: Row) -> Note:
    """Give the link to the cases behind a verdict."""
    if not run.has("newly_wrong"):
        every_error = cases_link(row, condition="plain", outcome=WRONG)
        return Note("", "Open all its errors, old and new.", every_error)
    key = {name: row[name] for name in ("model", "decoding", "benchmark")}
    if not (count := run.rows(_NEWLY_WRONG, key)[0]["n"]):
        return Note("")
    words = f"Open the {count:,} that are newly wrong or unanswered."
    return Note("", words, cases_link(row, since="baseline"), n_cases=count)


def _rate_changes(run: PublishedRun, rows: Sequence[Row]) -> Iterator[Column]:
    plain = {"condition": "plain"}
    yield Change(
        "Hallucination", "hallucination_change", cases={**plain, "outcome": "hallucination"}
    )
    yield Change(
        "Miss",
        "miss_change",
        cases=lambda row: {**plain, **run.labels_of(row["benchmark"]).miss_cases},
    )


def _verdicts(run: PublishedRun) -> list[Row]:
    controls = {row["model"] for row in run.models if row["is_control"]}
    rows = run.mart("regressions")
    for row in rows:
        row |= {"is_control": row["model"] in controls, "title": run.title(row["benchmark"])}
        row["why"] = sentence(reason(row, FOR_PAGES))
        if row["baseline_run_id"] not in (None, run.manifest.parent):
            row["why"] += f" Against run {row['baseline_run_id']}."
    return sorted(
        rows, key=lambda row: (row["verdict"] not in verdicts.REGRESSED, row["is_control"])
    )


def _news(rows: list[Row]) -> list[Row]:
    """Leave out a control that did as it did before."""
    return [
        row for row in rows if row["is_gated"] or not row["is_control"] or row["verdict"] in _TONES
    ]


GATE = ResultTable(
    "gate",
    "The regression gate",
    "Each model against an earlier run that it passed, in percentage points, on shared items. A"
    " rise in hallucination under 'could miss' is found less than 4 times in 5.",
    rows=_verdicts,
    apart=(),
    columns=[
        replace(
            MODEL,
            value=lambda row: model_name(row) + " (control)" * row["is_control"],
            details=[Column("Benchmark", "title")],
        ),
        Column(
            "Verdict",
            "verdict",
            spaced,
            details=[Column("Gated", lambda row: None if row["is_gated"] else "not gated")],
            tone=lambda row: _TONES.get(row["verdict"], ""),
        ),
        _rate_changes,
        Column("Could miss", _could_miss, lambda change: f"{100 * change:.1f}", nothing=""),
        Remark("Why", "why"),
    ],
    shown=OVERVIEW,
    select={OVERVIEW: _news},
)


def _moves(run: PublishedRun) -> list[Row]:
    def size(row: Row) -> float:
        return float(max(abs(row[f"{name}_change"] or 0) for name in ("hallucination", "miss")))

    rows = run.mart("rate_trends", baseline="previous", condition="plain")
    return sorted((row for row in rows if row["step"] and size(row)), key=size, reverse=True)


def _moves_meaning(run: PublishedRun) -> str:
    count = len(_moves(run))
    return (
        "Against the run before. Of many such intervals, one in twenty leaves out zero by chance."
        + f" The overview has the {_MAX_MOVES} largest of {count:,}." * (count > _MAX_MOVES)
    )


MOVES = ResultTable(
    "moves",
    "Where the steps moved",
    _moves_meaning,
    rows=_moves,
    apart=(),
    columns=[
        MODEL,
        Column("Step", step_label),
        _rate_changes,
        Change("Skill", "skill_change", more_is_better=True, is_optional=True),
        Column("Shared items", "n_shared"),
        PATIENTS,
    ],
    shown=OVERVIEW,
    select={OVERVIEW: lambda rows: rows[:_MAX_MOVES]},
)
RESULTS: list[AnyResult] = [GATE, MOVES]


def section(run: PublishedRun) -> PageSection:
    title, notes = "Since the last run", []
    if run.plan.get("evaluation"):
        return PageSection(title)
    if not run.manifest.parent:
        first = Note("No earlier run was published, so there is nothing to compare with.")
        return PageSection(title, notes=[first])
    if not _news(_verdicts(run)) and not _moves(run):
        notes.append(Note("This run has no verdict of the gate; 'overread compare' gives one."))
    items = run.mart("version_changes", baseline="previous")
    added, removed = (sum(row[name] for row in items) for name in ("n_added", "n_removed"))
    if added or removed:
        words = f"The benchmark changed: {counted(added, 'item')} added and {removed:,} removed."
        notes.append(Note(f"{words} Changes are measured on the rest.", tone="warning"))
    return PageSection(title, RESULTS, notes)
