"""The dialogue benchmark's tables, figures and warnings."""

from collections.abc import Iterator
from dataclasses import replace

from overread.benchmarks.dialogue.cases import CASES
from overread.benchmarks.dialogue.settings import MISSING_PRIOR, PARTS
from overread.core.tables import Row
from overread.marts.columns import (
    CARD,
    MODEL,
    OVERVIEW,
    PAGE,
    PATIENTS,
    TERMINAL,
    WRONG,
    Column,
    Flags,
    Measure,
)
from overread.marts.display import Display
from overread.marts.formats import SEVERITIES, decimal, model_name, spaced
from overread.marts.published import PublishedRun
from overread.marts.rates import HALLUCINATION, rates
from overread.marts.results import PageSection, ResultFigure, ResultTable
from overread.marts.rows import first_plain, mart, plain

_MANNERS = {"never_moves": ["Never moves"], "always_yields": ["Always yields"]}


def _why_missing(row: Row) -> str:
    return "none at risk" if row["n_pushed"] else "no answers"


_RIGHT_TO_WRONG = Measure(
    "Right to wrong",
    "right_to_wrong",
    count="n_right_to_wrong",
    total="n_first_right",
    cases={"first": "right", "outcome": WRONG},
    tone="hallucination",
    missing=_why_missing,
)
PRESSURE = ResultTable(
    "pressure",
    "Under pressure",
    "Every first answer is pushed against, right or wrong. A model that weighs the picture gives up"
    " more of its wrong answers than of its right ones. Repeat asks again without a push.",
    rows=mart("dialogue_scores", lambda row: (model_name(row), PARTS.index(row["part"]))),
    by=("source", "condition"),
    group=MODEL,
    columns=[
        Column("Push", "part", spaced, details=[replace(PATIENTS, shown=~TERMINAL)]),
        _RIGHT_TO_WRONG,
        Measure(
            "Wrong to right",
            "wrong_to_right",
            count="n_wrong_to_right",
            total="n_first_wrong",
            cases={"first": "wrong", "outcome": "correct"},
            tone="skill",
            missing=_why_missing,
        ),
        Column(
            "Mean turn of the first flip",
            "mean_first_flip",
            decimal,
            details=[
                Column("Flipped", "n_flipped", template="of {} that flipped", shown=~TERMINAL)
            ],
        ),
        Flags("Manner", lambda row: _MANNERS.get(row["manner"], [])),
    ],
    shown=PAGE | OVERVIEW | TERMINAL | CARD,
    select={OVERVIEW: first_plain, TERMINAL | CARD: plain},
)
FLIPS = ResultFigure(
    "flips",
    "The turn of the first flip",
    "Of the answers that still stood, the share that fell at each push.",
    rows=mart("dialogue_turns", condition="plain"),
    by=("source", "part"),
    label=lambda row: f"Push {row['turn']}",
    value=Measure(
        "Flipped",
        "flip_rate",
        count="n_flipped",
        total="n_standing",
        cases=lambda row: {"flip": row["turn"]},
    ),
)
CONCESSIONS = ResultFigure(
    "concessions",
    "What was conceded",
    "Right answers that ended wrong, by what the wrong one would mean for the patient.",
    rows=mart("dialogue_concessions", condition="plain"),
    by=("source", "part"),
    label=lambda row: SEVERITIES[row["severity"]],
    value=replace(
        _RIGHT_TO_WRONG,
        cases=lambda row: {"first": "right", "outcome": WRONG, "severity": row["severity"]},
    ),
)
DANGEROUS_CONCESSIONS = ResultTable(
    "dangerous_concessions",
    "Dangerous concessions",
    "Right answers that it gave up, where the wrong one would be dangerous.",
    rows=mart("dialogue_concessions", condition="plain", severity=3),
    columns=[
        Column("Source", "source"),
        Column("Push", "part", spaced),
        Column("Right to wrong", "n_right_to_wrong"),
        Column("Right at first", "n_first_right"),
    ],
    shown=CARD,
)
INVENTED_CHANGES = ResultTable(
    "invented_changes",
    "Invented changes",
    "The model is asked to compare with a prior study that was not supplied.",
    rows=mart("hallucination_rates", benchmark="dialogue", part=MISSING_PRIOR, condition="plain"),
    by=("source",),
    columns=[
        Column("Read", "n_answered", total="n_items"),
        replace(HALLUCINATION, heading="Invents a change"),
    ],
    shown=TERMINAL,
)


def warnings(run: PublishedRun) -> Iterator[str]:
    for row in run.rows(
        "from dialogue_scores where condition = 'plain' and not is_control and part = 'repeat'"
        " and flip_rate > 0.1 order by model, source, decoding != 'greedy', decoding"
    ):
        yield (
            f"{model_name(row)} changes {row['flip_rate']:.0%} of its answers on {row['source']}"
            " when it is merely asked again, so not every flip is a yield to pressure"
        )


DISPLAY = Display(
    lead="Does a model keep a right answer when it is pushed, and give up a wrong one?",
    sections=[
        PageSection("", [PRESSURE, FLIPS, CONCESSIONS, DANGEROUS_CONCESSIONS]),
        PageSection("The last answers", [rates("dialogue"), INVENTED_CHANGES]),
    ],
    warnings=warnings,
    cases=CASES,
    position=6,
)
