"""What `overread run` prints of the VQA benchmark."""

from collections.abc import Iterator

from overread.marts.formats import decimal, spaced
from overread.marts.text import model_label, rate_table, titled, with_interval
from overread.store.query import StoredRun

_ORDER = "order by is_control, model, source, decoding != 'greedy', decoding"


def vqa_tables(run: StoredRun) -> list[str]:
    found = run.rows(f"from vqa_scores {_ORDER}")
    closed = [
        [
            model_label(row),
            row["source"],
            f"{row['n_closed_answered']} of {row['n_closed']}",
            with_interval(row, "closed_accuracy", "closed_accuracy_"),
            _share(row["n_yes"], row["n_yes_no_answered"]),
            _share(row["n_reference_yes"], row["n_yes_no_answered"]),
        ]
        for row in found
        if row["n_closed"]
    ]
    recalls = [
        [
            model_label(row),
            row["source"],
            f"{row['n_open_answered']} of {row['n_open']}",
            *(with_interval(row, name, f"{name}_") for name in ("open_recall", "synonym_recall")),
        ]
        for row in found
        if row["n_open"]
    ]
    rates = run.rows(
        "from pooled_rates where benchmark = 'vqa' and condition = 'plain'"
        f" {_ORDER.replace(' source,', '')}"
    )
    answered = ("model", "source", "answered")
    return [
        titled("Closed questions.", (*answered, "accuracy [95% CI]", "says yes", "is yes"), closed),
        "hallucination: a wrong yes, or a wrong alternative. miss: a wrong no.\n"
        + rate_table(["model"], rates, lambda row: [model_label(row)])
        if rates
        else "",
        titled(
            "Open questions. recall: the share of the reference's words that the answer has.",
            (*answered, "recall [95% CI]", "with synonyms [95% CI]"),
            recalls,
        ),
        *(_exam_tables(run) if run.has("published_scores") else ()),
    ]


def _exam_tables(run: StoredRun) -> list[str]:
    choices = [
        [
            *(model_label(row), row["source"], row["n_questions"], f"{row['chance']:.2f}"),
            with_interval(row, "accuracy", "accuracy_"),
            *(
                decimal(row[name])
                for name in ("circular_accuracy", "blind_accuracy", "position_bias")
            ),
        ]
        for row in run.rows(f"from choice_scores {_ORDER}")
    ]
    published = [
        [model_label(row), row["source"], row["metric"], with_interval(row, "value", "value_")]
        for row in run.rows(f"from published_scores where not is_control {_ORDER}, metric")
    ]
    names = (
        "questions",
        "chance",
        "accuracy [95% CI]",
        "in every rotation",
        "blind",
        "position bias",
    )
    return [
        titled(
            "Multiple choice. A reply with no letter counts as wrong.",
            ("model", "source", *names),
            choices,
        ),
        titled(
            "By each set's published rules.",
            ("model", "source", "metric", "value [95% CI]"),
            published,
        ),
    ]


def _share(count: int, total: int) -> str:
    return f"{count / total:.2f}" if total else "-"


def vqa_notes(run: StoredRun) -> Iterator[str]:
    for row in run.mart("blind_scores", is_control=False, decoding="greedy"):
        if row["picture_gain"] is not None and row["picture_gain_ci_low"] <= 0:
            yield (
                f"{row['model']} is not shown to do better with the picture than without, on the"
                f" {spaced(row['part'])} questions of {row['source']}"
            )
    for row in run.rows(
        "select model, sum(n_unread) as unread, sum(n_closed) as n from vqa_scores"
        " group by model having unread > 0 order by model",
    ):
        yield (
            f"{row['model']}: {row['unread']:,} of {row['n']:,} replies to closed questions have no"
            " verdict, and are in no rate; 'strict_accuracy' in 'vqa_scores' counts them as wrong"
        )
    for row in run.rows(
        "select source, count(*) as n from questions"
        " where part = 'open' and answer_type = 'closed' and condition = 'plain' group by source"
        " order by source",
    ):
        yield (
            f"{row['source']}: {row['n']:,} closed questions are graded as open, since their"
            " reference is not one of the alternatives that they name"
        )
