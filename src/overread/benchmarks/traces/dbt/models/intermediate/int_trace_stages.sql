select
    {{ scored_model() }}, source, stage as part, condition, item_id, patient_id, outcome, verdicts.judged_by,
    outcome in ('correct', 'hallucination', 'miss') as is_answered
from {{ ref('trace_verdicts') }} as verdicts
inner join {{ ref('int_trace_items') }} using (item_id, model)
where stage != 'answer'
