"""The free-text audit's page."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from overread.core.tables import Row
from overread.marts.charts import DIAGONAL, Axis, Charts, heat_map
from overread.marts.figures import (
    WRONG,
    Cell,
    Figure,
    Page,
    PageSection,
    Point,
    figure,
    link,
    rate,
)
from overread.marts.formats import counted, decimal, spaced
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import scores, severity

_BY = ("source", "part")
_STRATA = {
    "normal": "normal",
    "1": "1 finding",
    "2-3": "2 or 3 findings",
    "4+": "4 or more",
    "other": "other",
}
_MAX_ENSEMBLES, _MAX_TERMS = 40, 15
# For each length, the wrong and the clean answers that are at least as long.
_ROC = """
    select model, is_control, decoding, benchmark, part, n_words,
        sum(count(*) filter (where outcome = 'hallucination')) over longer::bigint as n_wrong,
        sum(count(*) filter (where outcome != 'hallucination')) over longer::bigint as n_clean
    from report_answers
    where outcome in ('correct', 'unchecked', 'hallucination', 'miss') and part != 'targeted'
    group by model, is_control, decoding, benchmark, part, n_words
    window longer as (partition by model, decoding, part order by n_words desc)
    order by model, decoding, part, n_words
"""


def page(run: PublishedRun, charts: Charts, benchmark: str) -> Page:
    risk = "Answers with an error of each kind, of those in which it was looked for."
    withheld = [
        Cell(f"The words of restricted sources are left out: {', '.join(run.withheld)}.")
    ] * any(row["source"] in run.withheld for row in run.mart("overlap_scores"))
    return Page(
        "Reports",
        "What does a model invent, leave out or erase when it writes about a film? It is asked for"
        " a report (open), for its reasoning, or about one finding (targeted), and each answer is"
        " held against the film's own report and labels.",
        [
            PageSection("", [scores(run, benchmark)]),
            PageSection("Findings", list(_findings(run, charts))),
            PageSection(
                "Errors",
                [severity(run, charts, benchmark, risk, is_free_text=True), _strata(run, charts)],
            ),
            PageSection(
                "Can an error be foreseen?",
                [
                    _reliability(run, charts),
                    _length(run, charts),
                    _agreement(run),
                    _ensembles(run, charts),
                ],
            ),
            PageSection("Language", [_erased(run, charts)], withheld),
        ],
    )


def _findings(run: PublishedRun, charts: Charts) -> Iterator[Figure]:
    for name, category, count, total, axis in (
        ("invented", "fabrication", "n_fabricated", "n_absent", "Asserted, of those absent"),
        ("missed", "omission", "n_omitted", "n_present", "Missed or denied, of those present"),
    ):
        points = [
            rate(
                *(row, spaced(row["finding"]), f"{category}_rate", count, total),
                category=category,
                finding=row["finding"],
            )
            for row in run.mart("report_findings")
        ]
        yield figure(f"Findings {name}", "", points, charts.intervals(Axis(axis)), _BY)


def _strata(run: PublishedRun, charts: Charts) -> Figure:
    rows = run.mart("report_rates")
    any_error = (
        ("any_error_rate", "n_wrong")
        if run.has_grading
        else ("hallucination_rate", "n_hallucinated")
    )
    points = [
        rate(row, label, *any_error, "n_answered", stratum=stratum, outcome=WRONG)
        for stratum, label in _STRATA.items()
        for row in rows
        if row["stratum"] == stratum
    ]
    return figure(
        "Errors by how much the film shows",
        "Stock normal text does well on normal films, and on no others.",
        points,
        charts.intervals(Axis("Answers with any error")),
        _BY,
    )


def _reliability(run: PublishedRun, charts: Charts) -> Figure:
    points = [
        Point(
            row,
            f"confidence up to {row['bin_high']:.0%}",
            row["accuracy"],
            link(row, confidence=round(100 * row["bin_high"]), outcome=f"correct,{WRONG}"),
            count=row["n_answered"],
            x=row["mean_confidence"],
        )
        for row in sorted(run.mart("reliability"), key=lambda row: row["bin_high"])
    ]
    return figure(
        "Reliability",
        "On yes-or-no queries. Below the dotted line, a model is surer than it is right. A point"
        " can rest on few answers: its label says how many.",
        points,
        charts.scatter(Axis("Confidence"), Axis("Right"), DIAGONAL, "lines+markers"),
    )


def _length(run: PublishedRun, charts: Charts) -> Figure:
    def key(row: Row) -> tuple[str, str, str]:
        return row["model"], row["decoding"], row["part"]

    risks = {key(row): row for row in run.mart("length_risk") if row["auc"] is not None}
    curves = defaultdict(list)
    for row in run.rows(_ROC):
        curves[key(row)].append(row)
    points = []
    for own, risk in risks.items():
        every, longest = curves[own][0], curves[own][-1]
        none = {**longest, "n_words": longest["n_words"] + 1, "n_wrong": 0, "n_clean": 0}
        ends = f" [{decimal(risk['auc_ci_low'])}, {decimal(risk['auc_ci_high'])}]"
        auc = decimal(risk["auc"]) + ends * (risk["auc_ci_low"] is not None)
        points += [
            Point(
                row,
                f"{counted(row['n_words'], 'word')} or more",
                row["n_wrong"] / every["n_wrong"],
                link(row, outcome="hallucination", min_words=row["n_words"]),
                count=row["n_wrong"],
                total=every["n_wrong"],
                x=row["n_clean"] / every["n_clean"],
                name=f"{row['model']}, AUC {auc}",
            )
            for row in (*curves[own], none)
        ]
    axes = Axis("Other answers flagged"), Axis("Hallucinations flagged")
    return figure(
        "Length as a warning (ROC)",
        "Flagging every answer of some length or more. On the dotted line, length says nothing. A"
        " model that always hallucinates, or never does, has no curve.",
        points,
        charts.scatter(*axes, DIAGONAL, "lines+markers"),
        ("part",),
    )


def _agreement(run: PublishedRun) -> Figure:
    points = [
        Point(
            row,
            other,
            row["kappa"],
            link(row, model=model, outcome=WRONG, also_wrong=other),
            count=row["n_both"],
            total=row["n_shared"],
            name=model,
        )
        for row in run.mart("model_agreement")
        for model, other in ((row["model_a"], row["model_b"]), (row["model_b"], row["model_a"]))
    ]
    return figure(
        "Do models err on the same films?",
        "Cohen's kappa. Near 0, a second model's errors are independent, so its opinion is worth"
        " having. A square opens the answers that both got wrong.",
        points,
        heat_map,
        _BY,
        form=decimal,
    )


def _ensembles(run: PublishedRun, charts: Charts) -> Figure:
    points = [
        Point(
            row,
            _members(row),
            row["omission_rate"],
            link(
                row,
                benchmark="reports",
                model=",".join(row["models"]),
                half="test",
                category="fabrication,omission",
            ),
            count=row["n_omitted"],
            total=row["n_present"],
            is_count_of_cases=False,
            x=row["fabrication_rate"],
            name="best on the other half"
            if row["fit_rank"] == 1
            else counted(row["n_models"], "model"),
        )
        for row in run.mart("ensembles")
        if row["fabrication_rate"] is not None
        # A vote has no rank if the other half of the patients gave it nothing to be chosen by.
        and (row["n_models"] == 1 or 0 < (row["fit_rank"] or 0) <= _MAX_ENSEMBLES)
    ]
    return figure(
        "Ensembles trade one error for the other",
        f"Each model alone, and up to {_MAX_ENSEMBLES} ways to vote, chosen on half of the patients"
        " and measured on the rest. Lower left is better.",
        points,
        charts.scatter(
            Axis("Absent findings invented", is_fitted=True),
            Axis("Present findings missed", is_fitted=True),
        ),
        ("part",),
    )


def _members(row: Row) -> str:
    rule = f"{row['k']} of" if row["method"] == "k_of_m" else spaced(row["method"])
    return ("" if row["n_models"] == 1 else f"{rule} ") + ", ".join(row["models"])


def _erased(run: PublishedRun, charts: Charts) -> Figure:
    def corpus(row: Row) -> tuple[object, ...]:
        return row["is_control"], row["source"], row["part"], row["decoding"]

    rows = [row for row in run.mart("term_erasure") if run.may_quote(row["source"])]
    # A costly decoding is measured only on the subsample, which is then all of its films.
    has_all = {(*corpus(row), row["model"]) for row in rows if row["films"] == "all"}
    rows = [
        {**row, "n_dropped": row["n_in_references"] - row["n_in_both"]}
        for row in rows
        if row["n_in_references"]
        and (row["films"] == "all" or (*corpus(row), row["model"]) not in has_all)
    ]
    dropped: dict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for row in rows:
        dropped[corpus(row)][row["term"]] += row["n_dropped"]
    worst = {key: [term for term, _ in own.most_common(_MAX_TERMS)] for key, own in dropped.items()}
    rows = [row for row in rows if row["term"] in worst[corpus(row)]]
    points = [
        Point(
            row,
            row["term"],
            row["n_dropped"] / row["n_in_references"],
            link(row, drops=row["term"]),
            count=row["n_dropped"],
            total=row["n_in_references"],
        )
        for row in sorted(rows, key=lambda row: worst[corpus(row)].index(row["term"]))
    ]
    return figure(
        "Erased terms",
        f"The {_MAX_TERMS} clinical terms most often in a film's report and not in the model's"
        " answer, whether asserted or denied.",
        points,
        charts.intervals(Axis("Left out, of the reports that use it")),
        _BY,
        is_wide=True,
    )
