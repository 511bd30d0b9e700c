-- This counts the shards themselves, so that a join that drops or repeats rows shows.
select model, decoding, part
from (
    select model, decoding, part, n_items + n_excluded as n
    from {{ ref('hallucination_rates') }}
    where benchmark = 'reports'
    union all
    select model, decoding, part, -1
    from {{ source('store', 'responses') }}
    inner join {{ source('store', 'queries') }} using (item_id)
)
group by all
having sum(n) != 0
