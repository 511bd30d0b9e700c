select
    benchmark,
    left(sha256(string_agg(item_id, '' order by item_id)), 12) as benchmark_version
from {{ ref('stg_statements') }}
group by benchmark
