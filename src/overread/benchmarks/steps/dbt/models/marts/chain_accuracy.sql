select *, 0.25 ^ 4 as chance
from {{ by_patient(
    ref('chain_results'),
    scored_model() ~ ', source',
    counts={
        'n_chains': 'is_answered',
        'n_unanswered': 'not is_answered',
        'n_whole': 'is_answered and first_broken_step is null',
    },
    rates={'chain_accuracy': ['n_whole', 'n_chains']},
) }}
