with right_at_first as (from {{ ref('int_pushed_answers') }} where is_first_right)

from {{ by_patient(
    'right_at_first',
    scored_model() ~ ', source, part, condition, severity',
    counts={'n_first_right': 'true', 'n_right_to_wrong': 'not is_last_right'},
    rates={'right_to_wrong': ['n_right_to_wrong', 'n_first_right']},
) }}
