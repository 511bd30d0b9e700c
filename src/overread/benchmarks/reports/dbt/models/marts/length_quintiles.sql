{% set keys = scored_model() ~ ', part' %}

-- Answers of one length stay together, so a quintile can be large, or missing.
with ranked as (
    select
        *,
        1 + 5 * (rank() over (partition by {{ keys }} order by n_words) - 1)
        // count(*) over (partition by {{ keys }}) as quintile
    from {{ ref('int_answers') }}
    where is_answered and part != 'targeted'
),

bounded as (
    select *, min(n_words) over one_quintile as min_words, max(n_words) over one_quintile as max_words
    from ranked
    window one_quintile as (partition by {{ keys }}, quintile)
)

from {{ by_patient(
    'bounded',
    keys ~ ', quintile, min_words, max_words',
    counts={'n_answered': 'true', 'n_hallucinated': "outcome = 'hallucination'"},
    rates={'hallucination_rate': ['n_hallucinated', 'n_answered']},
) }}
