with answered as (
    select {{ corpus() }}, count(*) as n_answered
    from {{ ref('int_answers') }}
    where part = 'targeted' and is_answered
    group by all
),

binned as (
    select
        {{ corpus() }},
        sum(n_answered)::bigint as n_with_confidence,
        {{ exact_sum('n_answered * mean_confidence') }} / sum(n_answered) as mean_confidence,
        {{ exact_sum('n_answered * accuracy') }} / sum(n_answered) as accuracy,
        {{ ece() }} as ece
    from {{ ref('reliability') }}
    group by all
)

select * replace (coalesce(n_with_confidence, 0) as n_with_confidence)
from answered
left join binned using ({{ corpus() }})
