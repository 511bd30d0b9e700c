select *, 0.25::double as chance
from {{ by_patient(
    ref('int_pairs'),
    grain(),
    counts={'n_pairs': 'is_answered', 'n_right': 'is_right'},
    rates={'pair_accuracy': ['n_right', 'n_pairs']},
) }}
