with counted as (
    select {{ grain() }}, outcome, is_stage, count(*) as n_answers
    from {{ ref('outcomes') }} as outcomes
    group by all
),

-- An answer can hold several errors, so the counts of hallucination_severity do not add up to this.
dangerous as (
    select {{ grain() }}, outcome, count(distinct item_id) as n_dangerous
    from {{ ref('errors') }} as errors
    where severity = 3
    group by all
)

select counted.*, coalesce(n_dangerous, 0) as n_dangerous
from counted
left join dangerous on {{ same('counted', 'dangerous', grain() ~ ', outcome') }}
