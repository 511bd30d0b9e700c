select
    {{ scored_model() }}, source, part, condition, patient_id, severity,
    is_first_right, outcome = 'correct' as is_last_right, first_flip, n_pushes
from {{ ref('outcomes') }}
inner join {{ source('store', 'dialogue_grades') }} using (item_id, model, decoding)
where is_pushed
