"""What a benchmark gives the viewer, so that its answers can be found and shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from overread.tables import Row
from overread.viewer.published import Published

# In SQL, for the items whose cases are being shown.
WANTED = "in (select unnest($items::varchar[]))"
TOPICS = ("category", "finding", "severity")


@dataclass(frozen=True)
class Shape:
    # SQL with a row for each answer: item_id, model, decoding, benchmark, source, study_id,
    # view_id, step, part, condition, outcome, n_words, and a list of `topics`, which are structs.
    index: str
    # By a filter's name, SQL over `cases`, which is the index, that gives item_id, model, decoding
    # and each `value` that selects that answer.
    tags: Mapping[str, str]
    # Adds to each case what was asked and what is true.
    describe: Callable[[Published, list[Row]], None]
    # The filters that one and the same topic must pass.
    topics: tuple[str, ...] = TOPICS


def severity_of(category: str, finding: str) -> str:
    """Joins that give `severity`, by the rule of the marts: a finding's own row, or else `any`."""
    policy = "(select unnest($policy, recursive := true))"
    return f"""
        left join {policy} as own on own.error_type = {category} and own.finding = {finding}
        left join {policy} as fallback
            on fallback.error_type = {category} and fallback.finding = 'any'
    """


def tag(value: str, joined: str) -> str:
    return (
        f"select cases.item_id, cases.model, cases.decoding, {value} as value from cases {joined}"
    )


def items_of(cases: list[Row]) -> Row:
    return {"items": sorted({case["item_id"] for case in cases})}
