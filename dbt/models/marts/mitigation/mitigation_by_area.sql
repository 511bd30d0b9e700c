with bins (area_low, area_high) as (
    values (0, 0.05), (0.05, 0.1), (0.1, 0.2), (0.2, 0.4), (0.4, 1)
),

binned as (
    select answers.*, area_low::double as area_low, area_high::double as area_high
    from {{ ref('int_against_greedy') }} as answers
    inner join bins on region_area_share >= area_low and (region_area_share < area_high or area_high = 1)
)

from ({{ changes('binned', scored_model() ~ ', condition, area_low, area_high') }})
