select
    {{ corpus() }},
    films,
    rarity,
    count(*) as n_terms,
    count(*) filter (where is_erased) as n_erased,
    sum(n_in_references)::bigint as n_in_references,
    sum(n_in_answers)::bigint as n_in_answers,
    sum(n_in_both) / sum(n_in_references) as recall
from {{ ref('term_erasure') }}
where rarity != 'unseen'
group by all
