{% set keys = scored_part() ~ ', attribute' %}

with patients as materialized (
    select *, dense_rank() over (order by {{ keys }}, measure) as cell
    from {{ influence(ref('int_subgroup_outcomes'), keys ~ ', subgroup', min_patients()) }}
    where subgroup not in ('unknown', 'others')
),

subgroups as (
    select
        {{ keys }}, measure, cell, subgroup, estimate,
        count(*) as n,
        {{ exact_sum('influence ^ 2') }} as variance,
        sum(n_trials) ^ 2 / sum(n_trials ^ 2) as kish_n
    from patients
    group by all
),

-- A patient can be in both, with a PA film and an AP one.
shared as (
    select cell, a.subgroup as a, b.subgroup as b, {{ exact_sum('a.influence * b.influence') }} as covariance
    from patients as a
    inner join patients as b using (cell, patient_id)
    where a.subgroup < b.subgroup
    group by all
),

pairs as (
    select
        one.* exclude (cell, subgroup, estimate, n, variance, kish_n),
        one.subgroup as subgroup_a,
        other.subgroup as subgroup_b,
        one.n as n_patients_a,
        other.n as n_patients_b,
        round(one.estimate, 10) as value_a,
        round(other.estimate, 10) as value_b,
        -- A small group may show no spread by chance, so it is given at least that of both together.
        greatest(
            one.variance + other.variance,
            (one.kish_n ^ 2 * one.variance + other.kish_n ^ 2 * other.variance) / (one.kish_n * other.kish_n)
        ) - 2 * coalesce(covariance, 0) as gap_variance,
        least(one.kish_n, other.kish_n) - 1 as df,
        count(*) over (partition by one.model, one.decoding, one.benchmark, one.part) as n_comparisons
    from subgroups as one
    inner join subgroups as other on one.cell = other.cell and one.subgroup < other.subgroup
    left join shared on shared.cell = one.cell and shared.a = one.subgroup and shared.b = other.subgroup
),

widths as (
    select
        *,
        round(value_b - value_a, 10) as gap,
        if(measure = 'skill', 2, 1) as widest,
        {{ t_quantile('0.025 / n_comparisons', 'df') }} as t,
        -- With no spread at all, the width is that of a rate never seen.
        if(gap_variance > 1e-15, t * sqrt(greatest(gap_variance, 0)), t ^ 2 / (df + 1 + t ^ 2)) as half_width
    from pairs
)

select
    {{ keys }}, measure, subgroup_a, subgroup_b, n_patients_a, n_patients_b, value_a, value_b, gap,
    greatest(-widest, round(gap - half_width, 8)) as gap_ci_low,
    least(widest, round(gap + half_width, 8)) as gap_ci_high,
    gap_ci_low > 0 or gap_ci_high < 0 as is_significant,
    n_comparisons
from widths
