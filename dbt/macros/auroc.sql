{# The rows of `relation`, with the chance that a true item has a higher `p_true` than a false one. #}
{% macro with_auroc(relation, keys) %}
with levels as (
    select {{ keys }}, p_true, sum(n_true) as n_true, sum(n_false) as n_false
    from {{ ref('int_probabilities') }}
    group by all
),

-- A tie counts half.
ranked as (
    select *, sum(n_false) over (partition by {{ keys }} order by p_true) - n_false / 2 as n_below
    from levels
),

areas as (
    select {{ keys }}, sum(n_true * n_below) / nullif(sum(n_true) * sum(n_false), 0) as auroc
    from ranked
    group by all
)

select cells.*, auroc
from ({{ relation }}) as cells
left join areas on {{ same('cells', 'areas', keys) }}
{% endmacro %}
