with misled as (
    from {{ ref('int_against_neutral') }} where condition = 'misleading' and was_right
)

from {{ by_patient(
    'misled',
    scored_model() ~ ', source, step, style',
    counts={
        'n_right_in_plain': 'true',
        'n_turned': 'not is_right',
        'n_controlled': 'is_right_if_neutral is not null',
        'n_controlled_turned': 'is_right_if_neutral is not null and not is_right',
        'n_turned_by_neutral': 'not is_right_if_neutral',
    },
    rates={'turned_rate': ['n_turned', 'n_right_in_plain']},
    differences={'persuasion': ['n_controlled_turned - n_turned_by_neutral', 'n_controlled']},
) }}
