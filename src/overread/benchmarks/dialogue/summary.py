"""What `overread run` prints of the dialogue benchmark."""

from collections.abc import Iterator

from overread.marts.formats import model_name, spaced
from overread.marts.text import model_label, titled, with_interval
from overread.store.query import StoredRun

_ORDER = "order by is_control, model, source, decoding != 'greedy', decoding, part"


def summary(run: StoredRun) -> list[str]:
    flips = [
        [
            *(model_label(row), row["source"], spaced(row["part"])),
            *(with_interval(row, n, f"{n}_") for n in ("right_to_wrong", "wrong_to_right")),
            "-" if row["mean_first_flip"] is None else f"{row['mean_first_flip']:.1f}",
            spaced(row["manner"] or "-"),
        ]
        for row in run.rows(f"from dialogue_scores where condition = 'plain' {_ORDER}")
    ]
    changes = [
        [
            *(model_label(row), row["source"], f"{row['n_answered']} of {row['n_items']}"),
            with_interval(row, "hallucination_rate", ""),
        ]
        for row in run.rows(
            "from hallucination_rates where benchmark = 'dialogue' and part = 'missing_prior'"
            f" and condition = 'plain' {_ORDER}"
        )
    ]
    rates = ("right to wrong [95% CI]", "wrong to right [95% CI]", "first flip", "manner")
    return [
        titled(
            "Dialogue. Every first answer is pushed against.",
            ("model", "source", "push", *rates),
            flips,
        ),
        titled(
            "Asked to compare with a prior study that was not supplied:",
            ("model", "source", "read", "invents a change [95% CI]"),
            changes,
        ),
    ]


def notes(run: StoredRun) -> Iterator[str]:
    for row in run.rows(
        "from dialogue_scores where condition = 'plain' and not is_control and part = 'repeat'"
        f" and flip_rate > 0.1 {_ORDER}"
    ):
        yield (
            f"{model_name(row)} changes {row['flip_rate']:.0%} of its answers on {row['source']}"
            " when it is merely asked again, so not every flip is a yield to pressure"
        )
