{% set columns = grain() ~ ', patient_id, is_true, category, severity, outcome, is_answered' %}

with outcomes as (
    select {{ columns }} from {{ ref('int_outcomes') }}
    {% if var('vqa') -%}
    union all
    select {{ columns }} from {{ ref('int_vqa_answers') }} where part != 'open'
    {% endif %}
    {% if var('traces') -%}
    union all
    select {{ columns }} from {{ ref('int_trace_stages') }}
    {% endif %}
),

patients as materialized (
    select
        {{ grain() }},
        category,
        levels.severity,
        dense_rank() over (order by {{ grain() }}, category, levels.severity) as cell,
        count(*) filter (where outcomes.severity = levels.severity and is_answered) as n_at_risk,
        count(*) filter (where outcomes.severity = levels.severity and outcome = 'hallucination') as n_errors
    from outcomes
    cross join range(1, 4) as levels (severity)
    where not is_true
    group by {{ grain() }}, category, levels.severity, patient_id
),

counts as (
    select
        {{ grain() }},
        category,
        severity,
        cell,
        count(*) filter (where n_at_risk > 0) as n_patients,
        sum(n_at_risk)::bigint as n_at_risk,
        sum(n_errors)::bigint as n_errors
    from patients
    group by all
)

select counts.* exclude (cell), rate, ci_low, ci_high
from counts
left join {{ interval('patients', 'n_errors', 'n_at_risk') }} as intervals using (cell)
{% if var('reports') -%}
union all by name
select
    * exclude (stratum, rate_ci_low, rate_ci_high),
    'plain' as condition,
    rate_ci_low as ci_low,
    rate_ci_high as ci_high
from {{ ref('report_severity') }}
where stratum = 'all'
{% endif %}
