with marks as (
    select item_id, model, decoding, metric, value, question_group from {{ source('store', 'vqa_marks') }}
    union all
    select item_id, model, decoding, 'open_accuracy_by_judge', is_right::int, null
    from {{ source('store', 'vqa_judgements') }}
    where is_right is not null
),

scored as (
    select
        {{ scored_model() }}, source, metric, patient_id, study_id,
        coalesce(question_group, item_id) as unit,
        min(value) as mark
    from marks
    inner join {{ ref('outcomes') }} using (item_id, model, decoding)
    group by all
)

select * exclude (total)
from {{ by_patient(
    'scored',
    scored_model() ~ ', source, metric',
    counts={'n_scored': 'true'},
    sums={'total': 'mark'},
    rates={'value': ['total', 'n_scored']},
) }}
