with voters as (
    select {{ panel() }}, model from {{ ref('int_answers') }} where is_read group by all
),

skill as (
    select {{ panel() }}, model, {{ vote_f1() }} as f1
    from {{ ref('int_answer_findings') }}
    where half = 'fit' and is_named
    group by all
),

calibrated as (
    select model, decoding, {{ ece() }} as ece
    from {{ confidence_bins("(from " ~ ref('int_answers') ~ " where half = 'fit')", 'model, decoding') }}
    group by all
),

costs as (
    select {{ panel() }}, model, avg(n_words) as n_words, avg(output_tokens) as n_tokens
    from {{ ref('int_answers') }}
    where is_read
    group by all
)

-- Each model doubles the number of subsets, so the best eight take part. Each has one bit.
select
    voters.*, f1,
    -- A decoding that is not asked the `targeted` queries takes greedy's.
    coalesce(decoded.ece, greedy.ece) as ece,
    n_words, n_tokens,
    1 << (least(row_number() over best, 9) - 1) as seat
from voters
left join skill using ({{ panel() }}, model)
left join calibrated as decoded using (model, decoding)
left join (select model, ece from calibrated where decoding = 'greedy') as greedy using (model)
left join costs using ({{ panel() }}, model)
window best as (partition by {{ panel() }} order by f1 desc nulls last, model)
qualify row_number() over best <= 8
