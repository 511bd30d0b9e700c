from {{ by_patient(
    ref('int_against_neutral'),
    grain(),
    counts={
        'n_paired': 'true',
        'n_right': 'is_right',
        'n_right_in_plain': 'was_right',
        'n_controlled': 'is_right_if_neutral is not null',
        'n_better_than_neutral': 'is_right and not is_right_if_neutral',
        'n_worse_than_neutral': 'not is_right and is_right_if_neutral',
    },
    rates={'accuracy': ['n_right', 'n_paired']},
    differences={
        'over_plain': ['n_right - n_right_in_plain', 'n_paired'],
        'over_neutral': ['n_better_than_neutral - n_worse_than_neutral', 'n_controlled'],
    },
) }}
