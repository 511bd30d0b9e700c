{% set keys = scored_part() ~ ', step' %}
{% set levels = 20 %}

with cells as materialized (
    select *, row_number() over (order by {{ keys }}) as cell
    from (
        select distinct {{ scored_part() }}, unnest([step, null]) as step
        from (select distinct {{ keys }} from {{ ref('int_confidence') }} where margin is not null)
    )
),

answers as not materialized (
    select cell, patient_id, md5(patient_id) < '8' as is_fit, margin, n_items, n_wrong
    from {{ ref('int_confidence') }} as confidences
    inner join cells
        on {{ same('confidences', 'cells', 'model, decoding, benchmark, part') }}
        and coalesce(cells.step = confidences.step, cells.step is null)
),

shares as (
    select
        cell,
        margin,
        sum(sum(n_items)) over (partition by cell order by margin desc) / sum(sum(n_items)) over (partition by cell) as share
    from answers
    where is_fit and margin is not null
    group by cell, margin
),

-- One half of the patients chooses the thresholds. These margins keep each twentieth of its answers.
thresholds as (
    select cell, list_distinct([
        {% for level in range(1, levels + 1) -%}
        max(margin) filter (where share >= {{ level / levels }} - 1e-12),
        {% endfor %}
    ]) as margins
    from shares
    group by cell
),

counted as (
    select
        cell, is_fit, sum(n_items) as n_items, any_value(margins) as margins,
        {% for name, count in [('taken', 'n_items'), ('wrong', 'n_wrong')] -%}
        [
            {% for level in range(1, levels + 1) -%}
            sum(if(margin >= margins[{{ level }}], {{ count }}, 0))::integer,
            {% endfor %}
        ] as {{ name }},
        {% endfor %}
    from answers
    inner join thresholds using (cell)
    group by cell, is_fit, patient_id
),

patients as materialized (
    select cell * 100000 + margin as cell, is_fit, n_items::integer as n_items, n_taken, n_wrong
    from (select cell, is_fit, n_items, unnest(margins) as margin, unnest(taken) as n_taken, unnest(wrong) as n_wrong from counted)
    where margin is not null
),

totals as (
    select
        cell,
        count(*) filter (where not is_fit) as n_patients,
        {% for name in ['n_items', 'n_taken', 'n_wrong'] -%}
        coalesce(sum({{ name }}) filter (where not is_fit), 0)::bigint as {{ name }},
        {% endfor %}
    from patients
    group by cell
)

select
    {{ keys }},
    1 / (1 + exp(-(totals.cell % 100000) / 1000)) as threshold,
    fit.rate as fit_risk,
    fit.ci_high as fit_risk_bound,
    n_patients,
    n_items,
    n_taken,
    n_taken / nullif(n_items, 0) as coverage,
    n_wrong,
    test.rate as risk,
    test.ci_low as risk_ci_low,
    test.ci_high as risk_ci_high
from totals
inner join cells on cells.cell = totals.cell // 100000
left join {{ interval('(from patients where is_fit)', 'n_wrong', 'n_taken', 0.05 / levels) }} as fit on fit.cell = totals.cell
left join {{ interval('(from patients where not is_fit)', 'n_wrong', 'n_taken') }} as test on test.cell = totals.cell
