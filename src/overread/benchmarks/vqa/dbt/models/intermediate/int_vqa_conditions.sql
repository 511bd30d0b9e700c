select
    {{ scored_model() }}, source, part, condition, patient_id, study_id, subject, options, answer, verdict,
    -- A reply with no verdict is wrong, as in an exam.
    coalesce(outcomes.recall, (outcomes.outcome = 'correct')::int) as mark
from {{ ref('outcomes') }} as outcomes
inner join {{ source('store', 'vqa_grades') }} using (item_id, model, decoding)
inner join (select item_id, subject, options, answer from {{ source('store', 'questions') }}) using (item_id)
inner join {{ source('store', 'responses') }} using (item_id, model, decoding)
where status not in ('excluded', 'unsupported')
