select
    {{ scored_model() }}, outcomes.source, outcomes.part, outcomes.patient_id, is_answered,
    can_miss as is_true, grades.* exclude (item_id, model, decoding)
from {{ ref('outcomes') }} as outcomes
inner join {{ source('store', 'vqa_grades') }} as grades using (item_id, model, decoding)
where condition = 'plain'
