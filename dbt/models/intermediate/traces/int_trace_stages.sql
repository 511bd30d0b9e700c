with stages as (
    select
        {{ answerer() }}, source, cast(null as bigint) as step, stage as part, condition,
        item_id, patient_id, finding, outcome, verdicts.judged_by,
        -- Any section can state what is not so.
        false as is_true,
        outcome in ('correct', 'hallucination', 'miss') as is_answered,
        stage || '_hallucination' as category
    from {{ ref('trace_verdicts') }} as verdicts
    inner join {{ ref('int_trace_items') }} using (item_id, model)
    where stage != 'answer'
)

select stages.*, coalesce(own.severity, fallback.severity) as severity
from stages
left join {{ ref('severity_policy') }} as own
    on own.error_type = stages.category and own.finding = stages.finding
left join {{ ref('severity_policy') }} as fallback
    on fallback.error_type = stages.category and fallback.finding = 'any'
