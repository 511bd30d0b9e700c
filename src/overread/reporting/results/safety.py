"""The tables that only the safety card shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from overread.core.tables import Row
from overread.marts.columns import CARD, MODEL, PATIENTS, Column, Value, read
from overread.marts.formats import SEVERITIES, percent, spaced
from overread.marts.published import PublishedRun, benchmark_order
from overread.marts.rates import AUROC, BARE_RATES, has_severity, n_wrong
from overread.marts.results import AnyResult, ResultTable
from overread.marts.rows import mart, share, totals


def _test(run: PublishedRun, rows: Sequence[Row]) -> list[Column]:
    answers = Column("Answers", "n_answered", unit="answer")
    return [Column("Test", run.test_title, details=[PATIENTS, answers])]


def _if_severe(count: Value) -> Callable[[Row], int | None]:
    return lambda row: read(count, row) if has_severity(row) else None


TESTS = ResultTable(
    "tests",
    "Each test",
    "A hallucination is something false that the model accepts or states, and a miss is something"
    " true that it rejects or leaves out. Skill is 1 for a perfect reader, and 0 for one that"
    " ignores the picture. Brackets hold 95% intervals.",
    rows=mart("leaderboard", lambda row: (benchmark_order(row["benchmark"]), row["part"] or "")),
    columns=[
        _test,
        replace(BARE_RATES[0], details=[AUROC]),
        *BARE_RATES[1:],
        Column(
            "Dangerous errors",
            _if_severe("n_dangerous"),
            details=[Column("Errors", _if_severe(n_wrong), unit="error", template="of {}")],
        ),
    ],
    shown=CARD,
)


def _errors_by_severity(run: PublishedRun) -> list[Row]:
    rows = [
        row for row in run.mart("hallucination_severity", condition="plain") if row["n_at_risk"]
    ]
    rows.sort(key=lambda row: (-row["severity"], row["category"]))
    return totals(rows, ("part", "severity", "category"), ("n_errors", "n_at_risk"))


SEVERITY = ResultTable(
    "severity",
    "By severity",
    "Errors that it made, of the answers in which it could have. A policy sets the severities.",
    rows=_errors_by_severity,
    by=("benchmark", "part"),
    columns=[
        Column("Severity", "severity", SEVERITIES.__getitem__),
        Column("Kind of error", "category", spaced),
        Column("Made", "n_errors"),
        Column("Could have", "n_at_risk"),
        Column("Rate", share("n_errors", "n_at_risk"), percent),
    ],
    shown=CARD,
)


def _controls(run: PublishedRun) -> list[Row]:
    probes = {row["model"] for row in run.models if row["kind"] == "probe"}
    rows = run.mart("leaderboard", decoding="greedy")
    return [row for row in rows if row["is_control"] or row["model"] in probes]


CONTROLS = ResultTable(
    "controls",
    "Controls",
    "These check the test. One that cannot see should have no skill. An oracle should have 1, and a"
    " probe, which is a simple reader of the pixels, more than 0.",
    rows=_controls,
    apart=(),
    columns=[
        lambda run, rows: [
            replace(MODEL, heading="Control", details=[Column("Test", run.test_title)], shown=CARD)
        ],
        *BARE_RATES,
    ],
    shown=CARD,
    if_empty="Not tested: the run had no control, so nothing shows that the test can be passed.",
)
RESULTS: list[AnyResult] = [TESTS, SEVERITY, CONTROLS]
