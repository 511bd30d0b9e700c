select
    {{ grain() }},
    least(floor(p_true * 10), 9) / 10 as bin_low,
    count(*) as n_answered,
    round(avg(p_true), 10) as mean_p_true,
    count(*) filter (where is_true) / count(*) as true_share
from {{ ref('int_p_true') }}
group by all
