with links as (
    from {{ ref('chain_results') }}
    cross join range(1, 5) as steps (step)
    where is_answered
)

select *, 0.75::double as chance, n_broken / n_chains as share_of_chains
from {{ by_patient(
    'links',
    scored_model() ~ ', source, step',
    counts={
        'n_chains': 'true',
        'n_reached': 'coalesce(first_broken_step, 5) >= step',
        'n_broken': 'first_broken_step = step',
    },
    rates={'failure_rate': ['n_broken', 'n_reached']},
) }}
