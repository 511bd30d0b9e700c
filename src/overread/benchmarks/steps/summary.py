"""What `overread run` prints of the statements."""

from overread.benchmarks.display.formats import model_name
from overread.benchmarks.display.text import model_label, text_table, titled, with_interval
from overread.core.tables import Row
from overread.store.query import StoredRun

_OF_STATEMENTS = "condition = 'plain' and benchmark in (select benchmark from statements)"
_STEPS = {1: "1 anatomy", 2: "2 lesion", 3: "3 features", 4: "4 synthesis"}


def summary(run: StoredRun) -> list[str]:
    pooled = run.rows(
        f"from pooled_rates where {_OF_STATEMENTS} order by is_control, model, decoding"
        " != 'greedy', decoding"
    )
    if not pooled:
        return []
    rates = run.rows(f"from hallucination_rates where {_OF_STATEMENTS} order by source, step")
    # Beside a real model, a line for each control is enough; so it is for each further decoding.
    first = {row["model"]: row for row in reversed(pooled)}.values()
    shown = [row for row in first if not row["is_control"]] or first
    by_step = set(map(_key, shown))
    lines = [
        _line(row)
        for total in pooled
        for row in (*(row for row in rates if _key(row) == _key(total) in by_step), total)
    ]
    names = (
        "model",
        "source",
        "step",
        "patients",
        "items",
        "hallucination [95% CI]",
        "miss [95% CI]",
    )
    return [
        text_table(names, lines),
        "hallucination: false statements accepted. miss: true statements rejected.\n"
        "Half the statements are false. For a model that ignores the picture, the two sum to 1.",
        _chains(run, by_step),
        _conditions(run, by_step),
    ]


def _key(row: Row) -> tuple[str, str]:
    return row["model"], row["decoding"]


def _line(row: Row) -> list[object]:
    return [
        model_label(row),
        row.get("source", "all"),
        _STEPS.get(row.get("step", 0), "all"),
        row["n_patients"],
        row["n_items"],
        with_interval(row, "hallucination_rate", ""),
        with_interval(row, "miss_rate", "miss_"),
    ]


def _chains(run: StoredRun, shown: set[tuple[str, str]]) -> str:
    found = run.rows(
        "select model, decoding, list(broken || ' of ' || reached order by step) as steps from"
        " (select model, decoding, step, sum(n_broken) as broken, sum(n_reached) as reached"
        " from first_broken_step group by all) group by all order by model",
    )
    lines = [[model_name(row), *row["steps"]] for row in found if _key(row) in shown]
    title = "Chains that break at each step, of those that reach it. A guesser breaks 3 in 4."
    return titled(title, ("model", *_STEPS.values()), lines)


def _conditions(run: StoredRun, shown: set[tuple[str, str]]) -> str:
    found = run.rows(
        "select model, decoding, condition, sum(n_paired) as n, round(sum(n_right) / n, 2),"
        " round(sum(n_right_in_plain) / n, 2) from condition_effects"
        " group by 1, 2, 3 order by 1, 2, 3",
    )
    lines = [[model_name(row), *list(row.values())[2:]] for row in found if _key(row) in shown]
    names = ("model", "condition", "items", "accuracy", "the same in plain")
    title = "The rates above are for `plain`. The table 'condition_effects' has these by step:"
    return titled(title, names, lines)
