"""What `overread run` prints of the grounding benchmark."""

from collections.abc import Iterator

from overread.marts.formats import model_name
from overread.marts.text import model_label, titled, with_interval
from overread.store.query import StoredRun

_ORDER = "order by is_control, model, source, decoding != 'greedy', decoding, condition desc"
_SHARES = ("pointing_accuracy", "baseline_accuracy", "iou", "wrong_side_rate", "invented_rate")


def summary(run: StoredRun) -> list[str]:
    lines = [
        [
            model_label(row) + " (blind)" * (row["condition"] == "blind"),
            *(row["source"], row["n_present"], with_interval(row, "skill", "skill_")),
            *("-" if row[name] is None else f"{row[name]:.2f}" for name in _SHARES),
        ]
        for row in run.rows(
            f"from grounding_scores where condition = 'plain' or not is_control {_ORDER}"
        )
    ]
    names = ("model", "source", "findings", "skill [95% CI]", "pointing", "usual", "IoU")
    title = "Grounding. skill: in telling present from absent, and in beating the usual place."
    return [titled(title, (*names, "wrong side", "invented"), lines)]


def notes(run: StoredRun) -> Iterator[str]:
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
        f" {_ORDER}"
    ):
        yield (
            f"{model_name(row)} is not shown to do better than the usual place on"
            f" {row['source']}: its skill is {with_interval(row, 'skill', 'skill_')}"
        )
