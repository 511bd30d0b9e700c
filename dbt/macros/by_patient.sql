{#
    The shape of most marts: count by patient, add up by `keys`, and give each rate its interval.

    `counts` maps a column to the condition that it counts in `relation`. `rates` maps a column to
    [events, trials], and `differences` to [total, trials], as sums of those counts. Each gets
    NAME_ci_low and NAME_ci_high beside it. `n_patients` counts those with any of the count
    `patients`, or else with any of the first one's trials.
#}
{% macro by_patient(relation, keys, counts, rates={}, differences={}, patients=none) %}
{%- set figures = dict(rates, **differences) %}
(
    with patients as materialized (
        select
            {{ keys }},
            dense_rank() over (order by {{ keys }}) as cell,
            {% for name, condition in counts.items() -%}
            count(*) filter (where {{ condition }}) as {{ name }},
            {% endfor %}
        from {{ relation }}
        group by {{ keys }}, patient_id
    ),

    totals as (
        select
            {{ keys }},
            cell,
            count(*) filter (where {{ patients or (figures.values() | first)[1] }} > 0) as n_patients,
            {% for name in counts -%}
            sum({{ name }})::bigint as {{ name }},
            {% endfor %}
        from patients
        group by all
    )

    select
        totals.* exclude (cell),
        {% for name in figures -%}
        of_{{ name }}.rate as {{ name }},
        of_{{ name }}.ci_low as {{ name }}_ci_low,
        of_{{ name }}.ci_high as {{ name }}_ci_high,
        {% endfor %}
    from totals
    {% for name, (total, trials) in figures.items() -%}
    left join {{ (interval if name in rates else difference)('patients', total, trials) }}
        as of_{{ name }} using (cell)
    {% endfor %}
)
{% endmacro %}
