with blind as (
    from {{ ref('int_against_plain') }} where condition = 'blind'
)

from {{ by_patient(
    'blind',
    scored_model() ~ ', source, step',
    counts={'n_paired': 'true', 'n_right_in_plain': 'was_right', 'n_right_blind': 'is_right'},
    rates={'plain_accuracy': ['n_right_in_plain', 'n_paired'], 'blind_accuracy': ['n_right_blind', 'n_paired']},
    differences={'image_reliance': ['n_right_in_plain - n_right_blind', 'n_paired']},
) }}
