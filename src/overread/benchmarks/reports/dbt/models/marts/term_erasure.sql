select
    {{ corpus() }},
    films, term, n_films, n_in_references, n_in_answers, n_in_both,
    n_in_references / n_films as reference_rate,
    n_in_answers / n_films as answer_rate,
    n_in_both / nullif(n_in_references, 0) as recall,
    case
        when reference_rate >= 0.1 then 'common'
        when reference_rate >= 0.02 then 'uncommon'
        when reference_rate > 0 then 'rare'
        else 'unseen'
    end as rarity,
    n_in_references > 0 and n_in_answers = 0 as is_erased
from {{ measured('term_counts') }}
