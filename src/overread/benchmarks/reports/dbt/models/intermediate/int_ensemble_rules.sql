with panels as (select {{ panel() }}, sum(seat) as everyone from {{ ref('int_voters') }} group by all),

subsets as (
    select
        {{ panel() }},
        subset,
        list(model order by model) as models,
        count(*) as n_models,
        -- This is null if it is unknown for any member.
        {% for name in ['n_words', 'n_tokens'] -%}
        case when count({{ name }}) = count(*) then {{ exact_sum(name) }} end as {{ name }},
        {% endfor -%}
        count(ece) = count(*) as has_ece,
        count(f1) = count(*) as has_f1
    from panels
    inner join range(1, 256) as masks (subset) on subset <= everyone
    inner join {{ ref('int_voters') }} using ({{ panel() }})
    where subset & seat > 0
    group by all
),

rules as (
    select *, 'k_of_m' as method, unnest(range(1, n_models + 1)) as k from subsets
    union all
    select *, 'ece_weighted', null from subsets where n_models > 1 and has_ece
    union all
    select *, 'f1_weighted', null from subsets where n_models > 1 and has_f1
)

select row_number() over (order by {{ panel() }}, subset, method, k) as rule, * exclude (has_ece, has_f1)
from rules
