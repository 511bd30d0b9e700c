with answers as (
    from {{ ref('outcomes') }}
    inner join {{ source('store', 'side_answers') }} using (item_id, model, decoding)
)

from {{ by_patient(
    'answers',
    'model, decoding, source',
    counts={'n_answered': 'is_answered', 'n_left': "choice = 'left'"},
    rates={'left_rate': ['n_left', 'n_answered']},
) }}
