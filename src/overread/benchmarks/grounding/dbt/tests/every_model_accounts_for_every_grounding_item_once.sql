-- This counts the shards themselves, so that a join that drops or repeats rows shows.
select *
from {{ ref('stg_models') }}
left join (
    select model, decoding, sum(n_items) as n_counted from {{ ref('grounding_scores') }} group by all
) using (model)
where coalesce(n_counted, 0) != (select count(*) from {{ source('store', 'grounding_items') }})
