"""What `overread run` prints at its end."""

import textwrap
from collections.abc import Iterator

from overread.cli.columns import columns
from overread.store import Store
from overread.store.query import rows
from overread.tables import Row

_STEPS = {1: "1 anatomy", 2: "2 lesion", 3: "3 features", 4: "4 synthesis"}
_LOW_ANSWER_MASS = 0.5
_WIDTH = 100


def summary(store: Store, notices: list[str]) -> str:
    (run,) = rows(
        store,
        "select *, (select count(*) from studies) as n_studies,"
        " (select count(*) from views) as n_views,"
        " (select count(*) from statements) as n_statements"
        " from runs order by started_at desc limit 1",
    )
    rates = rows(
        store, "from hallucination_rates where condition = 'plain' order by model, source, step"
    )
    pooled = rows(store, "from pooled_rates where condition = 'plain' order by is_control, model")
    # Beside a real model, a line for each control is enough.
    by_step = {row["model"] for row in pooled if not row["is_control"]} or {
        row["model"] for row in pooled
    }
    lines = [
        _line(row)
        for total in pooled
        for row in (*(row for row in rates if row["model"] == total["model"] in by_step), total)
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
    notes = [f"Note: {note}." for note in (*notices, *_warnings(store, pooled))]
    frozen = f", frozen as {run['frozen']}" if run["frozen"] else ""
    paragraphs = [
        f"Published run {run['run_id']}: {run['n_studies']:,} studies, {run['n_views']:,} views,"
        f" {run['n_statements']:,} statements.\n"
        f"Benchmark version: {'+'.join(sorted({row['benchmark_version'] for row in pooled}))}"
        f"{frozen}. "
        f"Answers: {run['items_scored']:,} scored, {run['items_reused']:,} reused.",
        columns(names, lines),
        "hallucination: false statements accepted. miss: true statements rejected.\n"
        "Half the statements are false. For a model that ignores the picture, the two sum to 1.",
        _chains(store, by_step),
        _conditions(store, by_step),
        "\n".join(
            textwrap.fill(
                note, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
            )
            for note in notes
        ),
        f"Data Docs: {store.blobs.url(store.published().data_docs)}",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _line(row: Row) -> list[object]:
    def rate(name: str, prefix: str) -> str:
        if row[name] is None:
            return "no answers"
        return f"{row[name]:.2f} [{row[prefix + 'ci_low']:.2f}, {row[prefix + 'ci_high']:.2f}]"

    return [
        row["model"] + (" (control)" if row["is_control"] else ""),
        row.get("source", "all"),
        _STEPS.get(row.get("step", 0), "all"),
        row["n_patients"],
        row["n_items"],
        rate("hallucination_rate", ""),
        rate("miss_rate", "miss_"),
    ]


def _chains(store: Store, models: set[str]) -> str:
    found = rows(
        store,
        "select model, list(broken || ' of ' || reached order by step) as steps from"
        " (select model, step, sum(n_broken) as broken, sum(n_reached) as reached"
        " from first_broken_step group by all) group by model order by model",
    )
    lines = [[row["model"], *row["steps"]] for row in found if row["model"] in models]
    title = "Chains that break at each step, of those that reach it. A guesser breaks 3 in 4."
    return f"{title}\n{columns(('model', *_STEPS.values()), lines)}" if lines else ""


def _conditions(store: Store, models: set[str]) -> str:
    found = rows(
        store,
        "select model, condition, sum(n_paired) as n, round(sum(n_right) / n, 2),"
        " round(sum(n_right_in_plain) / n, 2) from condition_effects group by 1, 2 order by 1, 2",
    )
    lines = [list(row.values()) for row in found if row["model"] in models]
    names = ("model", "condition", "items", "accuracy", "the same in plain")
    title = "The rates above are for `plain`. The table 'condition_effects' has these by step:"
    return f"{title}\n{columns(names, lines)}" if lines else ""


def _warnings(store: Store, pooled: list[Row]) -> Iterator[str]:
    for row in rows(
        store, "select source, kind, count(*) as n from rejects group by all order by all"
    ):
        yield f"{row['source']}: {row['n']:,} {row['kind']}; see the table 'rejects'"
    if count := len(rows(store, "from duplicate_images")):
        yield f"{count:,} studies repeat another's image; see the table 'duplicate_images'"
    for row in pooled:
        if row["n_unanswered"]:
            yield f"{row['model']}: {row['n_unanswered']:,} unanswered items are in no rate"
        if row["n_excluded"]:
            yield f"{row['model']}: {row['n_excluded']:,} items are left out by trained_on"
    habits = rows(
        store,
        "select model, median(answer_mass) as mass, bool_or(scoring_path != 'tree') as is_slow"
        " from responses where answer_mass is not null group by model order by model",
    )
    for row in habits:
        if row["mass"] < _LOW_ANSWER_MASS:
            yield (
                f"{row['model']}: yes and no hold only {row['mass']:.0%} of its next-token"
                " probability, so it may have meant to say something else"
            )
        if row["is_slow"]:
            yield f"{row['model']}: prefix-tree scoring failed its self-check, so a slower path ran"
