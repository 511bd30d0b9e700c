{% set keys = grain() ~ ', category' %}

-- A closed question is at risk of one category, at one severity.
with risks as (
    select {{ keys }}, patient_id, severity, false as is_free_text, count(*) filter (where is_answered) as n
    from {{ ref('outcomes') }}
    where category is not null and assessed is null
    group by all

    union all

    -- Free text is at risk of each category that was looked for, at every severity.
    select {{ keys }}, patient_id, null, true, count(*) filter (where list_contains(assessed, category))
    from (select * exclude (category) from {{ ref('outcomes') }} where assessed is not null)
    inner join {{ source('store', 'error_categories') }} using (benchmark)
    group by all
),

counts as (
    select
        {{ keys }}, patient_id, levels.severity, is_free_text,
        if(coalesce(risks.severity = levels.severity, is_free_text), n, 0) as n_at_risk,
        0 as n_errors
    from risks
    cross join range(1, 4) as levels (severity)

    union all

    select {{ keys }}, patient_id, severity, false, 0, count(distinct item_id)
    from {{ ref('errors') }}
    where is_assessed
    group by all
),

patients as materialized (
    select
        {{ keys }},
        severity,
        dense_rank() over (order by {{ keys }}, severity) as cell,
        bool_or(is_free_text) as is_free_text,
        sum(n_at_risk) as n_at_risk,
        sum(n_errors) as n_errors
    from counts
    group by {{ keys }}, severity, patient_id
),

totals as (
    select
        {{ keys }},
        severity,
        cell,
        count(*) filter (where n_at_risk > 0) as n_patients,
        sum(n_at_risk)::bigint as n_at_risk,
        -- What nobody looked for is null, not zero.
        if(bool_or(is_free_text) and sum(n_at_risk) = 0, null, sum(n_errors))::bigint as n_errors
    from patients
    group by all
)

select totals.* exclude (cell), rate, ci_low, ci_high
from totals
left join {{ interval('patients', 'n_errors', 'n_at_risk') }} as intervals using (cell)
