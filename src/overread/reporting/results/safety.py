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
from overread.reporting.results.decision import RATES_MEANING

_KIND = Column("Kind of error", "category", spaced)
# The mart `hallucination_severity` lacks some misses, which can be dangerous too.
_DANGEROUS = """
    select model, decoding, benchmark, part, category, count(distinct item_id) as n_answers,
        count(distinct patient_id) as n_patients
    from errors
    where severity = 3 and condition = 'plain' and outcome in ('hallucination', 'miss')
    group by all order by n_answers desc, model, decoding, benchmark, part, category
"""


def in_test_order(row: Row) -> tuple[tuple[bool, str], str]:
    return benchmark_order(row["benchmark"]), row["part"] or ""


def _test(run: PublishedRun, rows: Sequence[Row]) -> list[Column]:
    return [Column("Test", run.test_title)]


def _if_severe(count: Value) -> Callable[[Row], int | None]:
    return lambda row: read(count, row) if has_severity(row) else None


TESTS = ResultTable(
    "tests",
    "Each test",
    f"{RATES_MEANING} Brackets hold 95% intervals.",
    rows=mart("leaderboard", in_test_order),
    columns=[
        _test,
        replace(PATIENTS, details=[Column("Answers", "n_answered", unit="answer")]),
        replace(BARE_RATES[0], details=[AUROC]),
        *BARE_RATES[1:],
        Column(
            "Dangerous errors",
            _if_severe("n_dangerous"),
            details=[Column("Errors", _if_severe(n_wrong), unit="error", template="of {}")],
        ),
    ],
    shown=CARD,
    # The first page names the tests that a model cannot take.
    select={CARD: lambda rows: [row for row in rows if row["n_items"] != row["n_untested"]]},
)


def _errors_by_severity(run: PublishedRun) -> list[Row]:
    rows = [
        row for row in run.mart("hallucination_severity", condition="plain") if row["n_at_risk"]
    ]
    rows.sort(key=lambda row: (-row["severity"], row["category"]))
    return totals(rows, ("part", "severity", "category"), ("n_errors", "n_at_risk"))


SEVERITY = ResultTable(
    "severity",
    "Errors by severity",
    "Errors that it made, of the answers in which it could have. A policy sets the severities. A"
    " miss is listed only in a test that counts it as a kind of error.",
    rows=_errors_by_severity,
    by=("benchmark", "part"),
    columns=[
        Column("Severity", "severity", SEVERITIES.__getitem__),
        _KIND,
        Column("Times made", "n_errors"),
        Column("Chances to make it", "n_at_risk"),
        Column("Rate", share("n_errors", "n_at_risk"), percent),
    ],
    shown=CARD,
)
DANGEROUS = ResultTable(
    "dangerous",
    "Dangerous errors",
    "The severity policy gives its highest grade to these hallucinations and misses. The commonest"
    " come first. A written answer can have errors of several kinds.",
    rows=lambda run: run.rows(_DANGEROUS),
    columns=[_test, _KIND, Column("Answers with it", "n_answers"), PATIENTS],
    shown=CARD,
    if_empty="None was found. That does not show that it makes none.",
)


def _controls(run: PublishedRun) -> list[Row]:
    probes = {row["model"] for row in run.models if row["kind"] == "probe"}
    rows = mart("leaderboard", in_test_order, decoding="greedy")(run)
    return [row for row in rows if row["is_control"] or row["model"] in probes]


CONTROLS = ResultTable(
    "controls",
    "Controls",
    "A control stands in for a model, to check the test. One that cannot see should have no skill."
    " An oracle, which is told the answers, should have 1, and a probe, which is a simple reader of"
    " the pixels, more than 0.",
    rows=_controls,
    apart=(),
    columns=[
        replace(MODEL, heading="Control", shown=CARD),
        _test,
        *BARE_RATES,
    ],
    shown=CARD,
    if_empty="Not tested: the run had no control, so nothing shows that the test can be passed.",
)
RESULTS: list[AnyResult] = [TESTS, SEVERITY, DANGEROUS, CONTROLS]
