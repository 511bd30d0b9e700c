select
    {{ scored_model() }}, source, condition, setting, item_id, patient_id,
    traces.status, traces.is_cut_off, verdicts.is_unmatched,
    case outcome when 'correct' then true when 'hallucination' then false end as is_right,
    bool_and(is_right) filter (where setting = 'baseline')
        over (partition by item_id, model, decoding) as was_right
from {{ ref('trace_verdicts') }} as verdicts
inner join {{ source('store', 'traces') }} as traces using (item_id, model, decoding, setting)
inner join {{ ref('int_trace_items') }} using (item_id, model)
where stage = 'answer'
