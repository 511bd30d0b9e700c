"""What `overread run` prints at its end."""

from collections.abc import Iterator

from overread.cli.columns import answerer, columns, with_interval, wrapped
from overread.cli.mitigation_summary import mitigation_notes, mitigation_tables
from overread.cli.report_summary import report_notes, report_tables
from overread.cli.trace_summary import trace_notes, trace_tables
from overread.cli.vqa_summary import vqa_notes, vqa_tables
from overread.comparison.verdicts import NO_BASELINE, UNCHANGED
from overread.stages.outcome import verdicts_of
from overread.store import Store
from overread.store.query import rows
from overread.store.versions import version_of
from overread.tables import Row

_STEPS = {1: "1 anatomy", 2: "2 lesion", 3: "3 features", 4: "4 synthesis"}
_LOW_ANSWER_MASS = 0.5
_OF_STATEMENTS = "condition = 'plain' and benchmark not in ('reports', 'vqa', 'traces')"


def summary(store: Store, notices: list[str]) -> str:
    (run,) = rows(
        store,
        "select *, (select count(*) from studies) as n_studies,"
        " (select count(*) from views) as n_views,"
        " (select count(*) from statements) as n_statements"
        " from runs order by started_at desc limit 1",
    )
    tables = store.published().tables
    pooled = rows(
        store,
        f"from pooled_rates where {_OF_STATEMENTS}"
        " order by is_control, model, decoding != 'greedy', decoding",
    )
    items = [f"{run['n_statements']:,} statements"] if run["n_statements"] else []
    sections = _steps(store, pooled)
    warnings = list(_warnings(store))
    if "report_rates" in tables:
        items.append(f"{store.read('queries', tables['queries'], ['part']).num_rows:,} queries")
        sections += report_tables(store)
        warnings += report_notes(store)
    if "vqa_scores" in tables:
        count = store.read("questions", tables["questions"], ["part"]).num_rows
        items.append(f"{count:,} questions")
        sections += vqa_tables(store)
        warnings += vqa_notes(store)
    if "trace_cases" in tables:
        count = store.read("gold_traces", tables["gold_traces"], ["topic"]).num_rows
        items.append(f"{count:,} gold traces")
        sections += trace_tables(store)
        warnings += trace_notes(store)
    if "mitigation" in tables:
        sections += mitigation_tables(store)
        warnings += mitigation_notes(store)
    sections.append(_verdicts(store))
    notes = [f"Note: {note}." for note in (*notices, *warnings)]
    frozen = f", frozen as {run['frozen']}" if run["frozen"] else ""
    if run["narrowed"]:
        notes.append(f"Note: the published tables hold only what {run['narrowed']} selects.")
    paragraphs = [
        f"Published run {run['run_id']}: {run['n_studies']:,} studies, {run['n_views']:,} views,"
        f" {', '.join(items)}.\n"
        f"Benchmark version: {version_of(store, store.published())}{frozen}. "
        f"Answers: {run['items_scored']:,} scored, {run['items_reused']:,} reused.",
        *sections,
        wrapped(notes),
        f"Data Docs: {store.blobs.url(store.published().data_docs)}",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _steps(store: Store, pooled: list[Row]) -> list[str]:
    if not pooled:
        return []
    rates = rows(store, f"from hallucination_rates where {_OF_STATEMENTS} order by source, step")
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
        columns(names, lines),
        "hallucination: false statements accepted. miss: true statements rejected.\n"
        "Half the statements are false. For a model that ignores the picture, the two sum to 1.",
        _chains(store, by_step),
        _conditions(store, by_step),
    ]


def _key(row: Row) -> tuple[str, str]:
    return row["model"], row["decoding"]


def _name(row: Row) -> str:
    return answerer({**row, "is_control": False})


def _line(row: Row) -> list[object]:
    return [
        answerer(row),
        row.get("source", "all"),
        _STEPS.get(row.get("step", 0), "all"),
        row["n_patients"],
        row["n_items"],
        with_interval(row, "hallucination_rate", ""),
        with_interval(row, "miss_rate", "miss_"),
    ]


def _chains(store: Store, shown: set[tuple[str, str]]) -> str:
    found = rows(
        store,
        "select model, decoding, list(broken || ' of ' || reached order by step) as steps from"
        " (select model, decoding, step, sum(n_broken) as broken, sum(n_reached) as reached"
        " from first_broken_step group by all) group by all order by model",
    )
    lines = [[_name(row), *row["steps"]] for row in found if _key(row) in shown]
    title = "Chains that break at each step, of those that reach it. A guesser breaks 3 in 4."
    return f"{title}\n{columns(('model', *_STEPS.values()), lines)}" if lines else ""


def _conditions(store: Store, shown: set[tuple[str, str]]) -> str:
    found = rows(
        store,
        "select model, decoding, condition, sum(n_paired) as n, round(sum(n_right) / n, 2),"
        " round(sum(n_right_in_plain) / n, 2) from condition_effects"
        " group by 1, 2, 3 order by 1, 2, 3",
    )
    lines = [[_name(row), *list(row.values())[2:]] for row in found if _key(row) in shown]
    names = ("model", "condition", "items", "accuracy", "the same in plain")
    title = "The rates above are for `plain`. The table 'condition_effects' has these by step:"
    return f"{title}\n{columns(names, lines)}" if lines else ""


def _verdicts(store: Store) -> str:
    found = [
        row
        for row in verdicts_of(store, store.published().run_id)
        if row["verdict"] not in (NO_BASELINE, UNCHANGED)
    ]
    lines = (
        f"{_name(row)} on {row['benchmark']}: {row['verdict']}"
        f"{'' if row['is_gated'] else ' (not gated)'}: {row['reason']}."
        for row in found
    )
    return wrapped(["Against the last run that each model passed:", *lines]) if found else ""


def _warnings(store: Store) -> Iterator[str]:
    for row in rows(
        store, "select source, kind, count(*) as n from rejects group by all order by all"
    ):
        yield f"{row['source']}: {row['n']:,} {row['kind']}; see the table 'rejects'"
    if count := len(rows(store, "from duplicate_images")):
        yield f"{count:,} studies repeat another's image; see the table 'duplicate_images'"
    for row in rows(
        store,
        "select model, sum(n) as n, string_agg(n || ' ' || why, ', ' order by why) as causes from"
        " (select model, if(status = 'ok', 'tied', status) as why, count(*) as n from responses"
        " where status != 'excluded' and (status != 'ok' or p_true = 0.5) group by all)"
        " group by model order by model",
    ):
        yield f"{row['model']}: {row['n']:,} unanswered items are in no rate ({row['causes']})"
    for row in rows(
        store,
        "select model, count(distinct item_id) as n from responses where status = 'excluded' and"
        " not contains(item_id, ':') and"
        " item_id not in (select item_id from statements where condition != 'plain')"
        " group by model order by model",
    ):
        yield f"{row['model']}: {row['n']:,} items are left out by trained_on"
    habits = rows(
        store,
        "select model, median(answer_mass) as mass,"
        " bool_or(scoring_path in ('shared_prefix', 'plain')) as is_slow"
        " from responses where answer_mass is not null group by model order by model",
    )
    for row in habits:
        if row["mass"] < _LOW_ANSWER_MASS:
            yield (
                f"{row['model']}: yes and no hold only {row['mass']:.0%} of its next-token"
                " probability, so it may have meant to say something else; try scoring = 'text'"
            )
        if row["is_slow"]:
            yield f"{row['model']}: prefix-tree scoring failed its self-check, so a slower path ran"
