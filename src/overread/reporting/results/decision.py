"""What a decision about a model needs, beyond its rates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

from overread.config.decision import ATTRIBUTES, Criterion
from overread.core.tables import Row
from overread.marts.columns import (
    CARD,
    FILE,
    MODEL,
    PAGE,
    PATIENTS,
    TERMINAL,
    WRONG,
    Column,
    Filters,
    Flags,
    Measure,
    Remark,
)
from overread.marts.formats import STEPS, counted, percent, points, signed, spaced
from overread.marts.published import PublishedRun
from overread.marts.rates import rate_columns
from overread.marts.results import AnyResult, Note, PageSection, ResultFigure, ResultTable, Scatter
from overread.marts.rows import grouped, mart, pivot, real_models
from overread.reporting.results.acceptance import criteria

LEAD = "Is a model good enough, for whom, and on which cases? 'overread card' puts this on paper."
_VERDICT_TONES = {"met": "good", "not_met": "danger"}
# The values of these attributes are ours. Any other's could be one patient's own.
_CLOSED = ("sex", "age_band", "projection", "source")
_MAX_GAPS = 8
_table = partial(ResultTable, by=("benchmark", "part", "model"), shown=PAGE | CARD)
RATES_MEANING = (
    "Hallucination is the share of answers that accept or state something false, of those that"
    " could have. Miss is the share that reject or leave out something true, of those that could"
    " have. Skill is 1 for a perfect reader, and 0 for one that ignores the picture."
)
_FINDING = Column("Finding", "finding", spaced, details=[PATIENTS])


def attribute_name(attribute: str) -> str:
    return {"age_band": "age", "manufacturer": "scanner maker"}.get(attribute, spaced(attribute))


def with_bound(row: Row) -> str:
    """Give a criterion's title, and add its bound if the user named it in other words."""
    side = "at_least" if row["measure"] == "skill" else "at_most"
    test = Criterion.model_validate({"measure": row["measure"], side: row["bound"]}).title
    is_stated = row["criterion"].endswith(test.rpartition(" is ")[2])
    return str(row["criterion"]) + f" ({test[0].lower()}{test[1:]})" * (not is_stated)


def _criterion(run: PublishedRun, rows: Sequence[Row]) -> list[Column]:
    benchmark = Column("Benchmark", "benchmark", run.title)
    return [Column("Criterion", with_bound, details=[benchmark])]


def _basis(row: Row) -> str:
    basis = []
    if row["n_patients"]:
        is_gap = row["measure"] == "subgroup_gap"
        basis.append(counted(row["n_patients"], "patient") + " in the smallest group" * is_gap)
    untested = row["n_untested"] or 0
    counts = {"unanswered": (row["n_unanswered"] or 0) - untested, "not tested": untested}
    return "; ".join([*basis, *(f"{count:,} {name}" for name, count in counts.items() if count)])


VERDICT = Column(
    "Verdict",
    "verdict",
    lambda verdict: spaced(verdict).capitalize(),
    details=[Column("Because", "reason")],
    tone=lambda row: _VERDICT_TONES.get(row["verdict"], "warning"),
)
MEASURED = Measure(
    "Measured",
    "value",
    ci="ci",
    form_by_row=lambda row: percent if row["measure"].endswith("rate") else signed,
)
BASIS = Remark("On", _basis, shown=~(TERMINAL | FILE))
CRITERIA = ResultTable(
    "criteria",
    "Acceptance criteria",
    "A criterion is met if the whole 95% interval, in brackets, is on the right side of its bound,"
    " and not met if all of it is on the wrong side. Too few cases is no pass. Unanswered questions"
    " count as wrong. Skill is 1 for a perfect reader and 0 for one that ignores the picture, and a"
    " gap is a difference in skill. A rate is a share of the answers that could have had that"
    " error.",
    rows=criteria,
    columns=[
        MODEL,
        _criterion,
        replace(VERDICT, cases=itemgetter("cases"), anchor="anchor"),
        MEASURED,
        BASIS,
        Column("Unanswered", "n_unanswered", shown=FILE),
        Column("Of them not tested", "n_untested", shown=FILE),
    ],
    shown=PAGE | TERMINAL | CARD,
    select={TERMINAL: real_models},
)


def _largest_gaps(rows: list[Row]) -> list[Row]:
    """Keep every gap that was found, and then the largest of the others."""
    return [
        row
        for _, gaps in grouped(rows, "part")
        for rank, row in enumerate(gaps)
        if row["is_significant"] or rank < _MAX_GAPS
    ]


def _gap_tone(row: Row) -> str:
    return "danger" if row["is_significant"] else ""


GAPS = _table(
    "gaps",
    "Gaps between subgroups",
    "Each difference is the second subgroup's value minus the first's, on the same mix of questions"
    " and findings. A point is one percentage point. The intervals are widened for the number of"
    " comparisons, so that with no true gap, one is found at most 1 time in 20.",
    rows=mart("subgroup_gaps", lambda row: (not row["is_significant"], -abs(row["gap"]))),
    columns=[
        Column(
            "Subgroups",
            lambda row: f"{row['subgroup_a']} against {row['subgroup_b']}",
            details=[Column("Attribute", "attribute", attribute_name)],
        ),
        Column("Measure", "measure", lambda name: spaced(name) + ", in points" * (name != "skill")),
        Measure(
            "Difference",
            "gap",
            form_by_row=lambda row: signed if row["measure"] == "skill" else points,
            tone=_gap_tone,
        ),
        Column(
            "Conclusion",
            lambda row: "A gap" if row["is_significant"] else "Could be chance",
            tone=_gap_tone,
        ),
    ],
    select={PAGE | CARD: _largest_gaps},
)


def _without_rates(row: Row) -> Row:
    kept = ("model", "is_control", "decoding", "benchmark", "part", "attribute", "subgroup")
    return dict.fromkeys(row) | {name: row[name] for name in (*kept, "n_patients", "is_small")}


def _subgroups(run: PublishedRun) -> Iterator[Row]:
    def order(row: Row) -> tuple[object, ...]:
        name, subgroup = row["attribute"], row["subgroup"]
        return (*ATTRIBUTES, name).index(name), name, subgroup in ("others", "unknown"), subgroup

    for _, rows in grouped(mart("subgroup_rates", order)(run), "part", "attribute"):
        for row in rows if len(rows) > 1 else ():
            is_hidden = row["is_small"] and run.withheld and row["attribute"] not in _CLOSED
            yield _without_rates(row) | {"subgroup": "(name withheld)"} if is_hidden else row


def _subgroup_cases(row: Row, outcome: str) -> Filters:
    # A comma in a filter means "or".
    return {"subgroup": f"{row['attribute']}: {row['subgroup']}".replace(",", ";")}


def _rates_of_large_subgroups(rows: list[Row]) -> list[Row]:
    return [
        _without_rates(row) if row["is_small"] else row
        for _, subgroups in grouped(rows, "part")
        if not all(row["is_small"] for row in subgroups)
        for row in subgroups
    ]


SUBGROUPS = _table(
    "subgroups",
    "Subgroups",
    f"{RATES_MEANING} The two rates can depend on how often the finding is present, and skill does"
    " not. A small subgroup is compared with no other.",
    rows=_subgroups,
    group=Column("Attribute", "attribute", lambda name: attribute_name(name).capitalize()),
    columns=[
        Column(
            "Subgroup",
            "subgroup",
            details=[
                PATIENTS,
                Flags("Note", lambda row: ["Small: not compared"] * row["is_small"]),
            ],
        ),
        partial(rate_columns, filters=_subgroup_cases),
        Column("Present", "present_share", percent, share_of="findings asked about"),
    ],
    select={CARD: _rates_of_large_subgroups},
)


def _finding_cases(row: Row, outcome: str) -> Filters:
    """A written report names no one finding, so its cases are found by their errors."""
    if not row["is_free_text"]:
        return {"names": row["finding"]}
    errors: dict[str, Filters] = {
        "hallucination": {"category": "fabrication", "finding": row["finding"]},
        "miss": {"outcome": WRONG, "category": "omission", "finding": row["finding"]},
    }
    return errors.get(outcome, {})


FINDINGS = _table(
    "findings",
    "Findings",
    f"Each row counts the questions or reports that bear on one finding. {RATES_MEANING}",
    rows=lambda run: [row for row in run.mart("rates_by_finding") if row["n_answered"]],
    columns=[_FINDING, partial(rate_columns, filters=_finding_cases)],
)
PREDICTIVE_VALUES = _table(
    "predictive_values",
    "Predictive values",
    "Sensitivity and specificity are measured here. The positive and negative predictive values"
    " (PPV and NPV) are worked out for a clinic in which the assumed share of films has the"
    " finding, and whose films are as hard as these.",
    rows=mart("predictive_values", itemgetter("finding", "prevalence")),
    columns=[
        _FINDING,
        Column("Assumed prevalence", "prevalence", lambda share: f"{100 * share:g}%"),
        Measure("Sensitivity", "sensitivity", share_of="cases with it"),
        Measure("Specificity", "specificity", share_of="cases without it"),
        Measure("PPV: right", "ppv", share_of="its positive calls"),
        Measure("NPV: right", "npv", share_of="its negative calls"),
    ],
)


def _across(name: str, by: Sequence[str], across: str, run: PublishedRun) -> list[Row]:
    """Pivot a mart on a setting. Each row keeps the setting's `values`, to name its columns."""
    rows = run.mart(name)
    values = sorted({row[across] for row in rows})
    return [row | {"values": values} for row in pivot(rows, ("part", *by), across, values)]


def _taken(rate: float) -> Column:
    def if_taken(name: str) -> Callable[[Row], float | None]:
        return lambda row: None if row[f"{rate}_threshold"] is None else row[f"{rate}_{name}"]

    def how(row: Row) -> str:
        if (threshold := row[f"{rate}_threshold"]) is None:
            return "not shown to be that accurate"
        return f"if {percent(threshold)} sure; {percent(row[f'{rate}_risk'])} were wrong"

    return Column(
        f"Share answered alone, if {100 * rate:g}% may be wrong",
        if_taken("coverage"),
        percent,
        nothing="None",
        details=[
            Column("How", how, shown=~FILE),
            Column(f"Threshold at {100 * rate:g}%", f"{rate}_threshold", percent, shown=FILE),
            Column(f"Wrong at {100 * rate:g}%", if_taken("risk"), percent, shown=FILE),
        ],
    )


SELECTIVE = _table(
    "selective",
    "What it could answer alone",
    "The share of all questions that the model could answer, if it left those of which it is less"
    " sure to a person. Each column allows a different share of its answers to be wrong. How sure"
    " it must be (the threshold) is chosen on half of the patients, and tried on the others. A"
    " clinic has another mix of questions, so its shares would differ.",
    rows=lambda run: sorted(
        _across("selective_prediction", ["step"], "error_rate", run),
        key=lambda row: row["step"] or 0,
    ),
    columns=[
        Column("Questions", lambda row: STEPS.get(row["step"], "All")),
        lambda run, rows: map(_taken, rows[0]["values"]),
    ],
)
RISK = ResultFigure(
    "risk",
    "Is it right more often when it is sure?",
    "From left to right, the model answers questions of which it is less and less sure. If it knows"
    " when it is right, its curve is lowest on the left.",
    rows=mart("risk_coverage", itemgetter("threshold"), step=None),
    by=("benchmark", "part"),
    label=lambda row: f"{percent(row['threshold'])} sure",
    value=Measure("Wrong, of those answered", "risk", count="n_wrong", total="n_taken"),
    chart=Scatter(
        Column("Answered, of all questions", "coverage", percent), mode="lines+markers", fitted="y"
    ),
    is_wide=True,
)
SAMPLE_SIZES = _table(
    "sample_sizes",
    "Sample size",
    "The patients needed in each of two groups to detect a difference of this size, with 80% power"
    " at the 5% level. It holds for two models too, if they err independently. A difference of 0.05"
    " in a rate is 5 percentage points. It allows for how alike one patient's answers are here.",
    rows=partial(_across, "sample_sizes", ["measure", "n_patients"], "difference"),
    columns=[
        Column("Measure", "measure", lambda name: spaced(name).capitalize()),
        Column("Patients now", "n_patients"),
        lambda run, rows: (
            Column(f"Patients to detect {size:g}", f"{size}_n_patients_needed")
            for size in rows[0]["values"]
        ),
    ],
)
RESULTS: list[AnyResult] = [
    CRITERIA,
    GAPS,
    SUBGROUPS,
    FINDINGS,
    PREDICTIVE_VALUES,
    SELECTIVE,
    RISK,
    SAMPLE_SIZES,
]


def sections(run: PublishedRun) -> list[PageSection]:
    unset = Note("The config has no [[criteria]]; see docs/how-to/decide.md.")
    notes = [] if run.mart("acceptance") else [unset]
    return [
        PageSection(CRITERIA.title, [CRITERIA], notes),
        PageSection("For whom", [GAPS, SUBGROUPS]),
        PageSection("For which findings", [FINDINGS, PREDICTIVE_VALUES]),
        PageSection("On which cases", [SELECTIVE, RISK]),
        PageSection("How many patients", [SAMPLE_SIZES]),
    ]
