with measured as (
    select
        {{ scored_part() }}, measure, hallucination_rate, miss_rate,
        count(*) as n_patients,
        sum(n_trials) as n_trials,
        {{ exact_sum('influence ^ 2') }} as variance
    from {{ influence(ref('int_study_outcomes'), scored_part(), min_patients()) }}
    group by all
),

-- The other model's rates lie towards one half, where they vary most.
spreads as (
    select
        measured.*,
        value as difference,
        [p for p in [hallucination_rate, miss_rate] if p is not null] as rates,
        list_sum([p * (1 - p) for p in rates]) as spread,
        list_sum([0.25 - greatest(0, abs(p - 0.5) - difference / len(rates)) ^ 2 for p in rates]) as other_spread,
        -- A patient's variance as a share of one answer's. Where none is seen, all answers count as one.
        if(variance > 1e-15, n_patients * variance / spread, len(rates)) as per_patient
    from measured
    cross join {{ setting('differences') }}
)

select
    {{ scored_part() }},
    measure,
    difference,
    n_patients,
    round(per_patient * n_trials / n_patients / len(rates), 6) as design_effect,
    -- For 80% power at a two-sided 5%. The last term allows for t in place of the normal.
    ceil((1.959964 + 0.841621) ^ 2 * per_patient * (spread + other_spread) / difference ^ 2 + 2)::bigint as n_patients_needed
from spreads
