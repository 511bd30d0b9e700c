{% set keys = scored_part() ~ ', attribute, subgroup' %}

with rates as ({{ rates(keys, ref('int_subgroup_outcomes')) }}),

case_mix as (
    select {{ keys }}, sum(n_present) / nullif(sum(n_present + n_absent), 0) as present_share
    from {{ ref('int_subgroup_outcomes') }}
    group by all
)

select
    rates.* exclude (n_wrong, n_unchecked, n_untested),
    present_share,
    n_patients < {{ min_patients() }} as is_small,
    n_wrong, n_unchecked, n_untested
from rates
inner join case_mix on {{ same('rates', 'case_mix', keys) }}
