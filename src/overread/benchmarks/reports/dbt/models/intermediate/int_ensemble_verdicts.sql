-- Weights are added as decimals, so that a tie is a tie in any order. overread.safety does the same.
with tallies as (
    select
        rule, {{ panel() }}, method, k, finding, ballot,
        if(method = 'ece_weighted', ece_weight, f1_weight)::decimal(18, 9) as weight,
        ballot & seat > 0 as says_present
    from {{ ref('int_ensemble_rules') }}
    inner join {{ ref('int_voters') }} using ({{ panel() }})
    inner join {{ ref('ensemble_weights') }} using ({{ panel() }}, model)
    inner join (select distinct {{ panel() }}, finding, ballot from {{ ref('int_ballots') }})
        using ({{ panel() }}, finding)
    where subset & seat > 0
)

select
    rule, {{ panel() }}, finding, ballot,
    case
        when method = 'k_of_m' then count(*) filter (where says_present) >= k
        -- Where no member has any weight, they weigh the same.
        when sum(weight) = 0 then 2 * count(*) filter (where says_present) > count(*)
        else 2 * sum(if(says_present, weight, 0)) > sum(weight)
    end as vote
from tallies
group by rule, {{ panel() }}, method, k, finding, ballot
