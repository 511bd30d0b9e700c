{% set keys = scored_part() ~ ', attribute' %}

-- Each measure is a sum of means, each with a `sign`. Skill is the share of true items that are
-- accepted, less that of false ones, and an unanswered item counts half in both.
with trials as materialized (
    select
        dense_rank() over (order by {{ keys }}, trial.measure) as family,
        {{ keys }}, subgroup, patient_id, topic, trial.measure, trial.sign,
        sum(trial.n)::double as n,
        sum(trial.total)::double as total
    from (
        select *, unnest([
            {measure: 'hallucination_rate', sign: 1, n: n_false_answered, total: n_hallucinations::double},
            {measure: 'miss_rate', sign: 1, n: n_true_answered, total: n_misses},
            {measure: 'skill', sign: 1, n: n_positive, total: (n_positive + n_positive_answered) / 2 - n_false_negative},
            {measure: 'skill', sign: -1, n: n_negative, total: (n_negative - n_negative_answered) / 2 + n_false_positive}
        ]) as trial
        from {{ ref('int_subgroup_outcomes') }}
        where subgroup not in ('unknown', 'others') and attribute in (
            select attribute from {{ ref('study_subgroups') }}
            where subgroup not in ('unknown', 'others')
            group by attribute having count(distinct subgroup) > 1
        )
    )
    where trial.n > 0
    group by {{ keys }}, subgroup, patient_id, topic, trial.measure, trial.sign
),

means as (
    select family, measure, subgroup, topic, sign, sum(n) as n, sum(total) as total from trials group by all
),

-- Two subgroups are compared on the topics that both have, and give each the same weight. So a
-- difference in their case mix makes no gap.
shared as (
    select
        family, a.subgroup as subgroup_a, b.subgroup as subgroup_b, topic, sign,
        a.n as n_a, b.n as n_b, a.total / a.n as mean_a, b.total / b.n as mean_b,
        (a.total + b.total) / (a.n + b.n) as mean,
        1 / sum(1 / a.n + 1 / b.n) over one_topic as weight
    from means as a
    inner join means as b using (family, measure, topic, sign)
    where a.subgroup < b.subgroup
    window one_topic as (partition by family, a.subgroup, b.subgroup, topic)
    qualify count(*) over one_topic = if(measure = 'skill', 2, 1)
),

weighted as materialized (
    select
        *,
        dense_rank() over (order by family, subgroup_a, subgroup_b) as pair,
        weight / sum(weight) over (partition by family, subgroup_a, subgroup_b, sign) as share
    from shared
),

coefficients as (
    select
        pair, family, topic, sign, mean, n_a + n_b as n_both,
        unnest([subgroup_a, subgroup_b]) as subgroup,
        unnest([true, false]) as is_a,
        unnest([-share * sign / n_a, share * sign / n_b]) as coefficient
    from weighted
),

-- How far each patient moves the gap, and the variance that their answers would have if they were
-- independent. A patient can be in both subgroups, with a PA film and an AP one.
patients as (
    select
        pair,
        {% for side, rows in [('a', 'is_a'), ('b', 'not is_a')] -%}
        sum(coefficient * (total - n * mean) / sqrt(1 - n / n_both)) filter (where {{ rows }}) as move_{{ side }},
        sum(coefficient ^ 2 * n * mean * (1 - mean)) filter (where {{ rows }}) as binomial_{{ side }},
        sum(abs(coefficient) * n) filter (where {{ rows }}) as mass_{{ side }},
        bool_or({{ rows }} and sign = 1) as has_positive_{{ side }},
        bool_or({{ rows }} and (sign = -1 or measure != 'skill')) as has_negative_{{ side }},
        {% endfor %}
    from trials
    inner join coefficients using (family, subgroup, topic, sign)
    group by pair, patient_id
),

spreads as (
    select
        pair,
        {% for side in 'ab' -%}
        least(count_if(has_positive_{{ side }}), count_if(has_negative_{{ side }}))::bigint as n_patients_{{ side }},
        sum(move_{{ side }} ^ 2) as variance_{{ side }},
        sum(binomial_{{ side }}) as independent_{{ side }},
        sum(mass_{{ side }}) ^ 2 / sum(mass_{{ side }} ^ 2) as kish_{{ side }},
        {% endfor -%}
        coalesce(sum(move_a * move_b), 0) as covariance
    from patients
    group by pair
),

pairs as (
    select
        *,
        (kish_a * variance_a / nullif(independent_a, 0) + kish_b * variance_b / nullif(independent_b, 0))
        / (kish_a + kish_b) as design_effect,
        -- A small group may show no spread by chance, so it is given at least that of both together.
        greatest(variance_a + variance_b, design_effect * (independent_a + independent_b))
        + 2 * covariance as gap_variance,
        greatest(least(kish_a, kish_b) - 1, 1) as df,
        count(*) over (partition by model, decoding, benchmark, part) as n_comparisons
    from (
        select
            pair, family, subgroup_a, subgroup_b,
            round(sum(share * sign * mean_a), 10) + 0 as value_a,
            round(sum(share * sign * mean_b), 10) + 0 as value_b
        from weighted
        group by all
    )
    inner join spreads using (pair)
    inner join (select distinct family, {{ keys }}, measure from trials) using (family)
    where least(n_patients_a, n_patients_b) >= {{ min_patients() }}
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
