"""The VQA benchmark's page."""

from overread.benchmarks.vqa import exam_figures
from overread.marts.charts import Axis, Charts
from overread.marts.figures import Page, PageSection, Point, figure, link, rate
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import scores, severity


def page(run: PublishedRun, charts: Charts, benchmark: str) -> Page:
    rows = [row | {"condition": "plain"} for row in run.mart("vqa_scores")]
    accuracy = [
        Point(
            *(row, row["source"], row["closed_accuracy"], link(row, outcome="correct")),
            *(row["closed_accuracy_ci_low"], row["closed_accuracy_ci_high"]),
            *(row["n_correct"], row["n_closed_answered"]),
        )
        for row in rows
    ]
    recall = [
        Point(
            *(row, row["source"], row["synonym_recall"], link(row, outcome="scored")),
            *(row["synonym_recall_ci_low"], row["synonym_recall_ci_high"]),
            row["n_open_answered"],
        )
        for row in rows
    ]
    yes = [
        rate(
            *(row, row["source"], "yes_rate", "n_yes", "n_yes_no_answered"),
            part="yes_no",
            verdict="yes",
        )
        for row in rows
    ]
    figures = [
        figure(title, caption, points, charts.intervals(Axis(axis), chance), ())
        for title, caption, points, axis, chance in (
            ("Closed questions", "", accuracy, "Right", None if run.mart("choice_scores") else 0.5),
            (
                "Open questions",
                "The share of the reference's words that a reply has, synonyms allowed. A longer"
                " reply recalls more by chance.",
                *(recall, "Recall", None),
            ),
            (
                "The habit of saying yes",
                "Near 0% or 100%, accuracy says more of the questions than of the model.",
                *(yes, "Answered yes", None),
            ),
        )
    ]
    figures.append(
        severity(run, charts, benchmark, "Closed questions answered with what is not so.")
    )
    return Page(
        "VQA",
        "How does a model do on published questions about pictures?",
        [
            PageSection("", [scores(run, benchmark)]),
            PageSection("By kind of question", figures),
            *exam_figures.sections(run, charts),
        ],
    )
