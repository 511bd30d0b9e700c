"""The grounding benchmark's tables, figures and warnings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from overread.benchmarks.grounding.cases import CASES
from overread.core.tables import Row
from overread.marts.columns import CARD, FILE, OVERVIEW, PAGE, TERMINAL, Column, Measure
from overread.marts.display import Display
from overread.marts.formats import counted, model_name, signed, spaced
from overread.marts.published import PublishedRun
from overread.marts.rates import SKILL, severity
from overread.marts.results import Intervals, PageSection, ResultFigure, ResultTable
from overread.marts.rows import first_plain, mart
from overread.marts.skill import skill_in_words

_share = partial(Measure, is_brief=True)


def _heading(row: Row) -> str:
    about = [counted(row["n_patients"], "patient"), spaced(row["convention"])]
    about += [f"{row['n_unread']:,} unread"] * bool(row["n_unread"])
    blind = " (no picture)" * (row["condition"] == "blind")
    return f"{model_name(row)}{blind}: {', '.join(about)}"


def _without_blind_controls(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["condition"] == "plain" or not row["is_control"]]


POINTING = ResultTable(
    "pointing",
    "Against the usual place",
    "Pointing: the middle of its answer lies in a true box. The usual place is the answer that"
    " suits other patients best, and needs no picture. Skill pools the gain in pointing over that"
    " with the gain in telling present from absent."
    " IoU is the overlap with the true box. Wrong side is of the findings that have one, and"
    " invented of the absent ones.",
    rows=mart("grounding_scores", lambda row: (row["model"], row["condition"] == "blind")),
    by=("source",),
    group=Column("", _heading, shown=~(TERMINAL | FILE)),
    columns=[
        Column("Condition", "condition", shown=TERMINAL | FILE),
        Column("Findings", "n_present", shown=TERMINAL),
        replace(SKILL, cases={}),
        _share(
            "Pointing",
            "pointing_accuracy",
            count="n_hits",
            total="n_present",
            cases={"part": "present", "outcome": "correct"},
        ),
        _share(
            "Usual place",
            "baseline_accuracy",
            count="n_baseline_hits",
            total="n_present",
            cases={"baseline_hit": "true"},
        ),
        Column(
            "IoU",
            "iou",
            signed,
            details=[
                Column(
                    "IoU of the usual place",
                    lambda row: None if row["iou"] is None else row["baseline_iou"],
                    signed,
                    template="usual place: {}",
                    shown=~TERMINAL,
                )
            ],
        ),
        _share(
            "Wrong side",
            "wrong_side_rate",
            count="n_wrong_side",
            total="n_sided",
            cases={"category": "wrong_side"},
        ),
        _share(
            "Invented",
            "invented_rate",
            count="n_invented",
            total="n_absent",
            cases={"category": "invented_place"},
        ),
    ],
    shown=PAGE | OVERVIEW | TERMINAL | CARD,
    select={OVERVIEW: first_plain, TERMINAL: _without_blind_controls},
)
BY_FINDING = ResultFigure(
    "skill_by_finding",
    "Skill by finding",
    "A heart is always in the same place, so there is little to gain on it.",
    rows=mart("grounding_by_finding", condition="plain"),
    by=("source",),
    label=lambda row: spaced(row["finding"]),
    value=replace(SKILL, cases=lambda row: {"finding": row["finding"]}),
    chart=Intervals(chance=lambda row: 0),
)
SEVERITY = severity("grounding", "Wrong places, by what each would mean.", is_free_text=True)


def warnings(run: PublishedRun) -> Iterator[str]:
    for row in run.rows(
        "select model, any_value(convention) as convention, any_value(declared_by) as declared_by,"
        " count(reading) as n, count_if(reading = 'off_scale') as n_off_scale,"
        " count_if(reading = 'unreadable') as n_unreadable"
        " from grounding_grades join grounding_items using (item_id) where condition = 'plain'"
        " group by model having n > 0 order by model"
    ):
        model = row["model"]
        if row["declared_by"] == "default":
            yield (
                f"{model} chose among numbered regions; if it writes coordinates, name their"
                " convention under [grounding.conventions]"
            )
        if row["n_off_scale"]:
            yield (
                f"{model}: {row['n_off_scale']:,} of {row['n']:,} places cannot be in the"
                f" convention '{row['convention']}', and are in no rate; check it against the"
                " model's card"
            )
        if row["n_unreadable"]:
            yield (
                f"{model}: {row['n_unreadable']:,} of {row['n']:,} replies give neither a place nor"
                " a denial, and are in no rate"
            )
    for row in run.rows(
        "from grounding_scores where condition = 'plain' and not is_control and skill_ci_low <= 0"
        " order by model, source, decoding != 'greedy', decoding"
    ):
        yield (
            f"{model_name(row)} is not shown to do better than the usual place on"
            f" {row['source']}: its skill is {skill_in_words(row)}"
        )


DISPLAY = Display(
    lead="Can a model show where a finding is, and does it point when there is none?",
    sections=[PageSection("", [POINTING, BY_FINDING, SEVERITY])],
    warnings=warnings,
    cases=CASES,
    position=5,
)
