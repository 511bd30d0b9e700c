"""What a benchmark gives the viewer, so that its answers can be found and shown."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from overread.core.tables import Row
from overread.marts.published import PublishedRun
from overread.store.query import Functions

# In SQL, for the items whose cases are being shown.
WANTED = "in (select unnest($items::varchar[]))"


def _prompt_and_truth(run: PublishedRun, cases: list[Row]) -> None:
    items = rows_by_item(run, f"({run.items})", cases)
    for case in cases:
        item = items.get(case["item_id"], {})
        case["asked"] = item.get("text") or case["prompt"]
        known = {True: "It is true.", False: "It is false."}.get(item.get("is_true"))  # type: ignore[arg-type]
        case["truth"] = item.get("truth") or known or "See the benchmark's own tables."
        case["evidence"] = []


@dataclass(frozen=True)
class CaseList:
    """What a benchmark adds to the list of cases, which is built on `outcomes` and `errors`."""

    # Adds to each case what was `asked`, its `truth`, and the `evidence` for that.
    describe: Callable[[PublishedRun, list[Row]], None] = _prompt_and_truth
    # More filters, by name. Each is made by `tag`, and may call one of `functions`.
    tags: Mapping[str, str] = field(default_factory=dict)
    functions: Functions = field(default_factory=dict)
    # The table whose column `finding` gives that filter its choices.
    findings: str = "outcomes"


def rows_by_item(run: PublishedRun, table: str, cases: list[Row]) -> dict[str, Row]:
    return {
        row["item_id"]: row
        for row in run.rows(f"from {table} where item_id {WANTED}", items_of(cases))
    }


def case_key(row: Row) -> tuple[str, str, str]:
    return row["item_id"], row["model"], row["decoding"]


def rows_by_case(
    run: PublishedRun, sql: str, cases: list[Row]
) -> dict[tuple[str, str, str], list[Row]]:
    """Run a SELECT that has WANTED in it, and group its rows by `case_key`."""
    groups = defaultdict(list)
    for row in run.rows(sql, items_of(cases)):
        groups[case_key(row)].append(row)
    return groups


def tag(value: str, joined: str) -> str:
    """Make the SQL that gives each `value` by which a filter selects a row of `cases`."""
    return (
        f"select cases.item_id, cases.model, cases.decoding, {value} as value from cases {joined}"
    )


def items_of(cases: list[Row]) -> Row:
    return {"items": sorted({case["item_id"] for case in cases})}


def marked(text: str, errors: list[Row]) -> list[Row]:
    """Cut the text into pieces, each with the `words` of the errors that cover it.

    Spans may overlap. It is cut here, since a browser counts an emoji as two characters
    and a span counts it as one.
    """
    spans = [error for error in errors if error["span_start"] is not None]
    cuts = {0, len(text), *(error[end] for error in spans for end in ("span_start", "span_end"))}
    return [
        {
            "text": text[start:end],
            "errors": [
                span["words"] for span in spans if span["span_start"] <= start < span["span_end"]
            ],
        }
        for start, end in pairwise(sorted(cuts))
    ]
