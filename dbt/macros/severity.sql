{# The rows of `relation`, each with the severity of its category: the policy's row for its finding, or else for `any`. #}
{% macro with_severity(relation, category='rated.category') -%}
(
    select rated.*, coalesce(by_finding.severity, fallback.severity) as severity
    from {{ relation }} as rated
    left join {{ source('store', 'severity_policy') }} as by_finding
        on by_finding.error_type = {{ category }} and by_finding.finding = rated.finding
    left join {{ source('store', 'severity_policy') }} as fallback
        on fallback.error_type = {{ category }} and fallback.finding = 'any'
)
{%- endmacro %}
