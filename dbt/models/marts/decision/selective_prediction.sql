{% set keys = scored_part() ~ ', step' %}

with candidates as (
    select curve.*, value as error_rate, fit_risk_bound <= value as is_safe
    from {{ ref('risk_coverage') }} as curve
    cross join {{ setting('error_rates') }}
)

select
    {{ keys }},
    error_rate,
    if(is_safe, threshold, null) as threshold,
    n_patients,
    n_items,
    {% for name in ['n_taken', 'coverage', 'n_wrong'] -%}
    if(is_safe, {{ name }}, 0) as {{ name }},
    {% endfor -%}
    {% for name in ['risk', 'risk_ci_low', 'risk_ci_high'] -%}
    if(is_safe, {{ name }}, null) as {{ name }},
    {% endfor %}
from candidates
qualify row_number() over (partition by {{ keys }}, error_rate order by is_safe desc, candidates.threshold) = 1
