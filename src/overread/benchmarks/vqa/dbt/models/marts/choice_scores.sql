with questions as (
    select
        {{ scored_model() }}, source, patient_id, study_id, subject,
        1 / any_value(len(options)) as guess,
        any_value(mark) filter (where condition = 'plain') as seeing,
        any_value(mark) filter (where condition = 'blind') as blind,
        if(bool_or(condition = 'rotated'), min(mark) filter (where condition != 'blind'), null) as circular
    from {{ ref('int_vqa_conditions') }}
    where part = 'multiple_choice'
    group by all
),

biases as (
    select model, decoding, source, sum(abs(n_picked - n_right_here)) / 2 / sum(n_picked) as bias
    from {{ ref('choice_positions') }}
    group by all
)

select
    scores.* exclude (total_guess),
    total_guess / nullif(n_questions, 0) as chance,
    if(n_rotated > 0, bias, null) as position_bias
from {{ by_patient(
    'questions',
    scored_model() ~ ', source',
    counts={
        'n_questions': 'seeing is not null',
        'n_right': 'seeing = 1',
        'n_rotated': 'circular is not null',
        'n_always_right': 'circular = 1',
        'n_blind': 'blind is not null',
        'n_right_blind': 'blind = 1',
    },
    sums={'total_guess': 'if(seeing is null, 0, guess)'},
    rates={
        'accuracy': ['n_right', 'n_questions'],
        'circular_accuracy': ['n_always_right', 'n_rotated'],
        'blind_accuracy': ['n_right_blind', 'n_blind'],
    },
) }} as scores
left join biases on {{ same('scores', 'biases', 'model, decoding, source') }}
