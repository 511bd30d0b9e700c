-- This counts the shards themselves, so that a join that drops or repeats rows shows.
with counted as (
    select model, sum(n_items + n_excluded) as n_traces from {{ ref('trace_settings') }} group by all
),

staged as (
    select model, sum(n_items + n_excluded) as n_stages
    from {{ ref('hallucination_rates') }}
    where benchmark = 'traces' and part != 'answer'
    group by all
)

select *
from {{ ref('stg_models') }}
left join counted using (model)
left join staged using (model)
-- A question with no gold sections is asked once, and has only its visual section judged.
cross join (
    select count(*) filter (where origin != 'question') as n_gold, count(*) - n_gold as n_bare
    from {{ source('store', 'gold_traces') }}
)
where coalesce(n_traces, 0) != 4 * n_gold + n_bare or coalesce(n_stages, 0) != 3 * n_gold + n_bare
