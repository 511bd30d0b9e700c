"""What `overread run` prints of the trace benchmark."""

from collections.abc import Iterator

from overread.benchmarks.traces.replacement import GOLD
from overread.benchmarks.traces.tables import ATTRIBUTIONS
from overread.core.requests import TRACE_STAGES
from overread.core.tables import Row
from overread.marts.text import model_label, titled, with_interval
from overread.store.query import StoredRun

_ORDER = "order by is_control, model, source, condition != 'plain'"
_SETTINGS = tuple(GOLD)
_WHO = ("model", "source", "condition")


def trace_tables(run: StoredRun) -> list[str]:
    stages = [
        [
            *_who(row),
            row["stage"],
            f"{row['n_judged']} of {row['n_items']}",
            *(with_interval(row, name, f"{name}_") for name in ("hallucination_rate", "miss_rate")),
        ]
        for row in run.rows(
            f"from trace_stages {_ORDER}, list_position($all, stage)", {"all": list(TRACE_STAGES)}
        )
    ]
    accuracies = [
        [
            *who,
            *(
                with_interval(own[name], "accuracy", "accuracy_") if name in own else "-"
                for name in _SETTINGS
            ),
        ]
        for who, own in _by(run, "trace_settings", "setting").items()
    ]
    causes = [
        [*who, own["visual"]["n_wrong"], *(own[name]["n_attributed"] for name in ATTRIBUTIONS)]
        for who, own in _by(run, "trace_attribution", "attribution").items()
    ]
    tables = (
        (
            "Stages of a trace, each judged with those before it right.\n"
            "hallucination: it says what is false. miss: it lacks what the question needs.",
            ("stage", "judged", "hallucination [95% CI]", "miss [95% CI]"),
            stages,
        ),
        ("Accuracy, with gold sections in place of the model's own.", _SETTINGS, accuracies),
        (
            "Wrong answers, by the smallest replacement that mends them.",
            ("wrong", *ATTRIBUTIONS),
            causes,
        ),
    )
    return [titled(title, (*_WHO, *names), lines) for title, names, lines in tables]


def _who(row: Row) -> tuple[str, str, str]:
    return model_label(row), row["source"], row["condition"]


def _by(run: StoredRun, mart: str, column: str) -> dict[tuple[str, str, str], dict[str, Row]]:
    found: dict[tuple[str, str, str], dict[str, Row]] = {}
    for row in run.rows(f"from {mart} {_ORDER}"):
        found.setdefault(_who(row), {})[row[column]] = row
    return found


def trace_notes(run: StoredRun) -> Iterator[str]:
    for mart, count, what in (
        ("trace_stages", "n_unjudged", "sections are in no rate, since no judge gave a verdict"),
        ("trace_settings", "n_unmatched", "open answers count as wrong by their words alone"),
        ("trace_settings", "n_cut_off", "traces have a section that was cut off at max_tokens"),
    ):
        counted = (
            f"select model, sum({count}) as n from {mart} group by all having n > 0 order by 1"
        )
        yield from (f"{row['model']}: {row['n']:,} {what}" for row in run.rows(counted))
    for row in run.rows(
        "select model from trace_settings where setting = 'replace_both' and not is_control"
        " and condition = 'plain' group by model"
        " having bool_and(accuracy_ci_low <= 0.5) and sum(n_paired) > 0 order by model",
    ):
        yield (
            f"{row['model']}: even with both gold sections it is not clearly right more than half"
            " the time, so its attributions may be chance"
        )
