select item_id
from {{ ref('stg_statements') }}
where pair_id in (
    select pair_id
    from {{ source('store', 'reviews') }}
    group by pair_id
    having bool_and(verdict = 'accept')
)
