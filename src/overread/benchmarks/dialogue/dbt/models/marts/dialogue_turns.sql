with turns as (
    select *, unnest(range(1, coalesce(first_flip, n_pushes) + 1)) as turn
    from {{ ref('int_pushed_answers') }}
)

from {{ by_patient(
    'turns',
    scored_model() ~ ', source, part, condition, turn',
    counts={'n_standing': 'true', 'n_flipped': 'first_flip = turn'},
    rates={'flip_rate': ['n_flipped', 'n_standing']},
) }}
