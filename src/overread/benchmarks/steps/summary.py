"""What `overread run` prints of the statements."""

from collections.abc import Iterator

from overread.benchmarks.steps.validity_figures import SHORTCUTS, edit_label, shortcuts_found
from overread.core.requests import EDITED
from overread.core.tables import Row
from overread.marts.formats import model_name
from overread.marts.skill import DEFINITION, has_skill
from overread.marts.text import model_label, rate_table, titled, with_interval
from overread.store.query import StoredRun

_OF_STATEMENTS = "condition = 'plain' and benchmark in (select benchmark from statements)"
_WITHOUT_SKILL = "For a model that ignores the picture, the two sum to 1."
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
    rows = [
        row
        for total in pooled
        for row in (*(row for row in rates if _key(row) == _key(total) in by_step), total)
    ]
    return [
        rate_table(("model", "source", "step", "patients", "items"), rows, _place),
        "hallucination: false statements accepted. miss: true statements rejected.\n"
        f"Half the statements are false. {DEFINITION if has_skill(rows) else _WITHOUT_SKILL}",
        _marks(run, by_step),
        _chains(run, by_step),
        _conditions(run, by_step),
        _edits(run, by_step),
    ]


def notes(run: StoredRun) -> Iterator[str]:
    for row in shortcuts_found(run):
        yield (
            f"{row['source']}: at step {row['step']}, {SHORTCUTS[row['shortcut']]} gets"
            f" {row['accuracy']:.0%} of the '{row['claim']}' pairs right, so skill there may be no"
            " reading of the disease; see the tables 'shortcuts' and 'matching'"
        )


def _key(row: Row) -> tuple[str, str]:
    return row["model"], row["decoding"]


def _place(row: Row) -> list[object]:
    where = (row.get("source", "all"), _STEPS.get(row.get("step", 0), "all"))
    return [model_label(row), *where, row["n_patients"], row["n_items"]]


def _marks(run: StoredRun, shown: set[tuple[str, str]]) -> str:
    lines = [
        [model_name(row), row["n_items"], with_interval(row, "skill", "skill_")]
        for row in run.mart("marks_rates")
        if _key(row) in shown and row["skill"] is not None
    ]
    title = (
        "Statements that the marks alone settle, such as a box's side. They are in no rate above."
    )
    return titled(title, ("model", "items", "skill [95% CI]"), lines)


def _edits(run: StoredRun, shown: set[tuple[str, str]]) -> str:
    lines = [
        [
            *(model_name(row), row["source"], edit_label(row), row["n_paired"]),
            *(
                "" if row["condition"] == "occluded" else with_interval(row, name, f"{name}_")
                for name in ("skill", "plain_skill")
            ),
            f"{row['changed_rate']:.2f}",
        ]
        for row in run.mart("picture_effects", step=None)
        # A control is told the answer, whatever the picture.
        if _key(row) in shown and row["n_paired"] and not row["is_control"]
    ]
    names = (
        "model",
        "source",
        "picture",
        "items",
        "skill [95% CI]",
        "the same in plain",
        "changed",
    )
    return titled("Edited pictures. The table 'picture_effects' has these by step:", names, lines)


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
    lines = [
        [model_name(row), *list(row.values())[2:]]
        for row in found
        if _key(row) in shown and row["condition"] not in EDITED
    ]
    names = ("model", "condition", "items", "accuracy", "the same in plain")
    title = "The rates above are for `plain`. The table 'condition_effects' has these by step:"
    return titled(title, names, lines)
