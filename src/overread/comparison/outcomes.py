"""Every benchmark's graded answers in one shape, from tables that every published run has.

A measure is 0 to 1, and null where the item is not at risk of it or was not answered. An item that
`trained_on` left out, or that the judge did not reach, says nothing of the model and has no row.
"""

from collections.abc import Container

import duckdb

# `failure` is a wrong answer or none.
MEASURES = ("hallucination", "miss", "unanswered", "accuracy", "recall", "failure")

_ASKED = "model, decoding, item_id, patient_id, source, condition"
_OF_ANY_OUTCOME = """
    outcome = 'unanswered' as unanswered,
    case when outcome in ('correct', 'hallucination', 'miss') then outcome = 'correct' end
        as accuracy
"""
_OF_A_VERDICT = """
    case when not coalesce(is_true, false) then not accuracy end as hallucination,
    case when is_true then not accuracy end as miss
"""
# By the tables that each reads.
_SELECTS = {
    ("grades", "statements"): f"""
        select {_ASKED}, benchmark, step, {_OF_ANY_OUTCOME}, {_OF_A_VERDICT}
        from RUN.grades join RUN.statements using (item_id)
        where outcome != 'excluded'
    """,
    ("vqa_grades", "questions"): f"""
        select {_ASKED}, benchmark, part, {_OF_ANY_OUTCOME}, {_OF_A_VERDICT},
            case when outcome = 'scored' then synonym_recall end as recall
        from RUN.vqa_grades join RUN.questions using (item_id)
        where outcome != 'excluded'
    """,
    ("report_answers", "queries", "reference_findings"): f"""
        select {_ASKED}, 'reports' as benchmark, part, {_OF_ANY_OUTCOME},
            not accuracy as hallucination,
            case when accuracy is not null and coalesce(is_true, study_id in (
                select study_id from RUN.reference_findings where status = 'present'
            )) then list_contains(categories, 'omission') end as miss
        from RUN.report_answers
        join (select item_id, patient_id, condition, is_true from RUN.queries) using (item_id)
        where outcome not in ('excluded', 'unjudged')
    """,
    # The stages give the rates of errors, and the model's own final answer gives the accuracy.
    ("trace_verdicts", "gold_traces"): f"""
        select {_ASKED}, benchmark, stage as part, outcome = 'unanswered' as unanswered,
            case when not unanswered and stage = 'answer' then outcome = 'correct' end as accuracy,
            case when not unanswered and stage != 'answer' then outcome = 'correct' end as is_sound,
            case when is_sound is not null then outcome = 'hallucination' end as hallucination,
            case when is_sound is not null then outcome = 'miss' end as miss
        from RUN.trace_verdicts join RUN.gold_traces using (item_id)
        where outcome not in ('excluded', 'unjudged')
            and (stage != 'answer' or setting = 'baseline')
    """,
}
_NO_ROWS = """
    select null::bigint as step, null::varchar as part, null::double as recall,
        null::boolean as is_sound
    where false
"""
TABLES = tuple(name for names in _SELECTS for name in names)


def create_outcomes(
    connection: duckdb.DuckDBPyConnection, schema: str, tables: Container[str]
) -> None:
    """The view `outcomes`, in a schema that has a run's tables."""
    selects = [
        select.replace("RUN.", f"{schema}.")
        for names, select in _SELECTS.items()
        if all(name in tables for name in names)
    ]
    connection.execute(
        f"create view {schema}.outcomes as"
        " select *, 1 - coalesce(accuracy::double, is_sound::double, recall, 0) as failure"
        f" from ({' union all by name '.join([*selects, _NO_ROWS])})"
    )
