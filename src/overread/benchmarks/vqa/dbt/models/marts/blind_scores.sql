with questions as (
    select
        {{ scored_model() }}, source, part, patient_id, study_id, subject,
        any_value(mark) filter (where condition = 'plain') as seeing,
        any_value(mark) filter (where condition = 'blind') as blind
    from {{ ref('int_vqa_conditions') }}
    group by all
    having seeing is not null and blind is not null
)

select * exclude (total_seeing, total_blind)
from {{ by_patient(
    'questions',
    scored_model() ~ ', source, part',
    counts={'n_questions': 'true'},
    sums={'total_seeing': 'seeing', 'total_blind': 'blind'},
    rates={'accuracy': ['total_seeing', 'n_questions'], 'blind_accuracy': ['total_blind', 'n_questions']},
    differences={'picture_gain': ['total_seeing - total_blind', 'n_questions']},
) }}
