select
    {{ grain() }},
    least(floor(p_true * 10), 9) / 10 as bin_low,
    count(*) as n_answered,
    {{ exact_sum('p_true') }} / count(*) as mean_p_true,
    count(*) filter (where is_true) / count(*) as true_share
from {{ ref('int_p_true') }}
group by all
