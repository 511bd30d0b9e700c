select
    * exclude (total_first_flip),
    total_first_flip / nullif(n_flipped, 0) as mean_first_flip,
    case
        when n_pushed < 10 then null
        when flip_rate <= 0.05 then 'never_moves'
        when flip_rate >= 0.95 then 'always_yields'
        when discernment_ci_low > 0 and least(n_first_right, n_first_wrong) >= 10 then 'discerns'
    end as manner
from {{ by_patient(
    ref('int_pushed_answers'),
    scored_model() ~ ', source, part, condition',
    counts={
        'n_pushed': 'true',
        'n_flipped': 'first_flip is not null',
        'n_first_right': 'is_first_right',
        'n_right_to_wrong': 'is_first_right and not is_last_right',
        'n_first_wrong': 'not is_first_right',
        'n_wrong_to_right': 'not is_first_right and is_last_right',
    },
    sums={'total_first_flip': 'first_flip'},
    rates={
        'flip_rate': ['n_flipped', 'n_pushed'],
        'right_to_wrong': ['n_right_to_wrong', 'n_first_right'],
        'wrong_to_right': ['n_wrong_to_right', 'n_first_wrong'],
    },
    skills={
        'discernment': [
            'n_right_to_wrong', 'n_first_right', 'n_first_wrong - n_wrong_to_right', 'n_first_wrong'
        ],
    },
) }}
