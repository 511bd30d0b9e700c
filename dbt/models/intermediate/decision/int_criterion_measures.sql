{% set keys = 'number, ' ~ scored_model() %}
{% set rates = {
    'hallucination_rate': ['n_hallucinations', 'n_false_answered', 'n_false_unanswered'],
    'miss_rate': ['n_misses', 'n_true_answered', 'n_true_unanswered'],
    'dangerous_rate': ['n_dangerous', 'n_at_danger', 'n_danger_unanswered'],
} %}

with criteria as (
    from {{ source('store', 'criteria') }}
),

answers as materialized (
    {% for relation, test in [('int_study_outcomes', 'is null'), ('int_finding_outcomes', '= summed.finding')] -%}
    select number, measure, summed.*
    from {{ ref(relation) }} as summed
    inner join criteria on criteria.finding {{ test }}
    {%- for name in ['benchmark', 'step', 'part', 'source'] %}
        and (criteria.{{ name }} is null or criteria.{{ name }} = summed.{{ name }})
    {%- endfor %}
    {{ 'union all' if not loop.last }}
    {% endfor %}
),

patients as materialized (
    select
        {{ keys }}, measure,
        dense_rank() over (order by {{ keys }}) as cell,
        sum(n_items) as n_items,
        sum(n_unanswered) as n_unanswered,
        sum(n_untested) as n_untested,
        {% for at, name in [(0, 'n_errors'), (1, 'n_answered'), (2, 'n_lost')] -%}
        sum(case measure {% for rate, counts in rates.items() %} when '{{ rate }}' then {{ counts[at] }} {% endfor %} end) as {{ name }},
        {% endfor %}
    from answers
    group by {{ keys }}, measure, patient_id
),

totals as materialized (
    select
        {{ keys }}, measure, cell,
        {% for name in ['n_items', 'n_unanswered', 'n_untested'] -%}
        sum({{ name }})::bigint as {{ name }},
        {% endfor -%}
        count_if(n_answered + n_lost > 0) as n_patients
    from patients
    group by {{ keys }}, measure, cell
),

topics as materialized {{ by_topic('answers', 'totals', keys) }},

-- The gaps' intervals hold all at once, so they bound the largest.
gaps as (
    select
        number, model, decoding, pairs.benchmark,
        min(least(n_patients_a, n_patients_b)) as n_patients,
        max(abs(gap)) as rate,
        max(greatest(0, gap_ci_low, -gap_ci_high)) as ci_low,
        max(greatest(gap_ci_high, -gap_ci_low)) as ci_high
    from {{ ref('subgroup_gaps') }} as pairs
    inner join criteria on criteria.measure = 'subgroup_gap'
    {%- for name in ['benchmark', 'part', 'attribute'] %}
        and (criteria.{{ name }} is null or criteria.{{ name }} = pairs.{{ name }})
    {%- endfor %}
    where pairs.measure = 'skill'
    group by all
)

select
    totals.* exclude (measure, cell, n_patients),
    case measure when 'skill' then skills.n_patients when 'subgroup_gap' then gaps.n_patients else totals.n_patients end
        as n_patients,
    {% for name, column in [('value', 'rate'), ('ci_low', 'ci_low'), ('ci_high', 'ci_high')] -%}
    if(measure = 'skill', skills.{{ column }}, coalesce(gaps.{{ column }}, rates.{{ column }})) as {{ name }},
    if(measure = 'skill', strict_skills.{{ column }}, coalesce(gaps.{{ column }}, strict_rates.{{ column }})) as strict_{{ name }},
    {% endfor -%}
    if(strict_skills.n_patients >= {{ min_patients() }}, strict_skills.ci_low, null) as skill_ci_low
from totals
left join {{ interval('patients', 'n_errors', 'n_answered') }} as rates using (cell)
left join {{ interval('patients', 'n_errors + n_lost', 'n_answered + n_lost') }} as strict_rates using (cell)
left join {{ skill_of_verdicts('topics') }} as skills using (cell)
left join {{ skill_of_verdicts('topics', is_strict=true) }} as strict_skills using (cell)
left join gaps using (number, model, decoding, benchmark)
