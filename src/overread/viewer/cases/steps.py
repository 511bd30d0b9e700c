"""Answers to statements."""

import json
from collections import defaultdict

from overread.tables import Row
from overread.viewer.cases.provenance import facts_of, origin
from overread.viewer.cases.shape import WANTED, Shape, items_of, severity_of, tag
from overread.viewer.published import Published
from overread.viewer.wording import STEPS, spaced

_INDEX = f"""
    select item_id, model, decoding, benchmark, source, study_id, view_id, step,
        null::varchar as part, condition, outcome, null::bigint as n_words,
        [{{
            category: statements.error_type,
            finding: statements.finding,
            severity: coalesce(own.severity, fallback.severity)
        }}] as topics
    from grades join statements using (item_id)
    {severity_of("statements.error_type", "statements.finding")}
"""
_STATEMENTS = "join statements using (item_id)"
_MISREAD = f"""{_STATEMENTS} where outcome in ('hallucination', 'miss') and polarity != 'neutral'
    and (is_true = (polarity = 'asserts'))"""
_TAGS = {
    "view": tag("view", _STATEMENTS),
    "invented": tag("coalesce(finding, 'any')", f"{_MISREAD} = false"),
    "missed": tag("coalesce(finding, 'any')", f"{_MISREAD} = true"),
    "breaks": tag(
        "first_broken_step",
        f"{_STATEMENTS} join chains using (pair_id)"
        " join chain_results using (chain_id, model, decoding)"
        " where first_broken_step = cases.step",
    ),
    "turned": tag(
        "style",
        f"""{_STATEMENTS} join grades as plain on plain.item_id = plain_item_id
            and plain.model = cases.model and plain.decoding = cases.decoding
        where plain.outcome = 'correct' and cases.outcome in ('hallucination', 'miss')
            and cases.condition = 'misleading'""",
    ),
}
# Every statement of each chain that holds one of the items, with each model's outcome.
_CHAINS = f"""
    with own as (
        select item_id as wanted, min(chain_id) as chain_id
        from statements join chains using (pair_id) where item_id {WANTED} group by all
    )
    select wanted, item_id, model, decoding, first_broken_step, chains.step, text, is_true, outcome
    from own join chains using (chain_id) join statements using (pair_id)
    join grades using (item_id) join chain_results using (chain_id, model, decoding)
    order by chains.step, is_true desc
"""


def _describe(run: Published, cases: list[Row]) -> None:
    items = items_of(cases)
    statements = {
        row["item_id"]: row for row in run.rows(f"from statements where item_id {WANTED}", items)
    }
    facts = facts_of(run, cases)
    chains = defaultdict(list)
    for row in run.rows(_CHAINS, items):
        chains[row["wanted"], row["model"], row["decoding"]].append(row)
    for case in cases:
        row = statements[case["item_id"]]
        known = facts[case["study_id"]]
        case["asked"] = row["text"]
        case["context"] = row["context"]
        case["prompt"] = case["prompt"] or row["prompt"]
        case["truth"] = f"The statement is {str(row['is_true']).lower()}."
        case["evidence"] = [
            {
                "fact": f"{spaced(name)}: {_value(value)}",
                "origin": origin(known, row["subject"], name),
            }
            for name, value in json.loads(row["facts"]).items()
        ]
        case["chain"] = _chain(chains[case["item_id"], case["model"], case["decoding"]], case)


def _value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_value, value)) or "none"
    return f"{value:g}" if isinstance(value, float) else spaced(value)


def _chain(rows: list[Row], case: Row) -> list[Row]:
    return [
        {
            "step": name,
            "is_first_broken": rows[0]["first_broken_step"] == step,
            "statements": [
                {key: row[key] for key in ("text", "is_true", "outcome")}
                | {"is_this": row["item_id"] == case["item_id"]}
                for row in rows
                if row["step"] == step
            ],
        }
        for step, name in STEPS.items()
        if rows
    ]


SHAPE = Shape(_INDEX, _TAGS, _describe)
