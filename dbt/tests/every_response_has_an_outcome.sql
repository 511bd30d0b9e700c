-- Against the shards themselves, so that a grader or a join that drops or repeats an answer shows.
select model, decoding
from (
    select model, decoding, count(*) as n
    from {{ source('store', 'responses') }}
    where not contains(item_id, ':')
    group by all
    union all
    select model, decoding, -count(*)
    from {{ ref('outcomes') }}
    where not is_stage
    group by all
)
group by all
having sum(n) != 0
