select
    {{ scored_model() }}, source, condition, part, finding, patient_id, outcome, is_answered,
    grades.* exclude (item_id, model, decoding)
from {{ ref('outcomes') }}
inner join {{ source('store', 'grounding_grades') }} as grades using (item_id, model, decoding)
