select
    source,
    benchmark,
    step,
    claim,
    count(*) as n_statements,
    count(*) filter (where item_id in (select item_id from {{ source('store', 'items') }} where is_reviewed)) as n_reviewed,
    n_reviewed / n_statements as reviewed_share,
    count(*) filter (
        where claim_id in (select claim_id from {{ source('store', 'reviews') }} where verdict = 'reject')
    ) as n_rejected
from {{ ref('stg_statements') }}
where condition = 'plain'
group by source, benchmark, step, claim
