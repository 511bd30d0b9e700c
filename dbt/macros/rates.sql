{# What `rates` adds up, from rows of `outcomes`. #}
{% macro outcome_sums() %}
    count(*) filter (where outcome != 'excluded') as n_items,
    count(*) filter (where outcome in ('unanswered', 'unjudged')) as n_unanswered,
    count(*) filter (where outcome = 'excluded') as n_excluded,
    count(*) filter (where is_answered) as n_answered,
    count(*) filter (where outcome = 'correct') as n_correct,
    count(*) filter (where is_answered and can_hallucinate) as n_false_answered,
    count(*) filter (where is_answered and can_miss) as n_true_answered,
    count(*) filter (where outcome = 'hallucination') as n_hallucinations,
    count(*) filter (where is_miss) as n_misses,
    count(*) filter (where outcome != 'excluded' and is_reviewed) as n_reviewed,
    -- These have no skill: free text, and a written pick among options, where a guess is not 0.
    count(*) filter (
        where assessed is not null
            or (can_hallucinate and (can_miss or (is_answered and says_yes is null and n_words > 0)))
    ) as n_both
{%- endmacro %}


{# The counts, rates and intervals of every benchmark, with one row for each set of `keys`. #}
{% macro rates(keys, relation=none) %}
with patients as materialized (
    select
        {{ keys }},
        dense_rank() over (order by {{ keys }}) as cell,
        sum(n_items) as n_items,
        sum(n_unanswered) as n_unanswered,
        sum(n_excluded) as n_excluded,
        sum(n_reviewed) as n_reviewed,
        sum(n_false_answered) as n_false_answered,
        sum(n_true_answered) as n_true_answered,
        sum(n_answered) as n_answered,
        sum(n_hallucinations) as n_hallucinations,
        sum(n_misses) as n_misses,
        sum(n_correct) as n_correct,
        sum(n_both) as n_both
    from {{ relation or ref('int_patient_outcomes') }}
    group by {{ keys }}, patient_id
),

counts as (
    select
        {{ keys }},
        cell,
        count(*) filter (where n_answered > 0) as n_patients,
        {% for count in ['n_items', 'n_unanswered', 'n_excluded', 'n_answered', 'n_false_answered',
                         'n_true_answered', 'n_hallucinations', 'n_misses', 'n_reviewed', 'n_both'] -%}
        sum({{ count }})::bigint as {{ count }},
        {% endfor %}
    from patients
    group by all
)

select
    {{ keys }},
    n_items,
    n_unanswered,
    n_excluded,
    n_patients,
    n_false_answered,
    n_hallucinations,
    hallucinations.rate as hallucination_rate,
    hallucinations.ci_low,
    hallucinations.ci_high,
    n_true_answered,
    n_misses,
    misses.rate as miss_rate,
    misses.ci_low as miss_ci_low,
    misses.ci_high as miss_ci_high,
    n_answered,
    correct.rate as accuracy,
    correct.ci_low as accuracy_ci_low,
    correct.ci_high as accuracy_ci_high,
    n_reviewed / nullif(n_items, 0) as reviewed_share,
    -- Free text is at risk of both errors at once, and a model that ignores the picture need not score 0.
    {% for column, name in [('rate', 'skill'), ('ci_low', 'skill_ci_low'), ('ci_high', 'skill_ci_high')] -%}
    if(n_both > 0, null, {{ where_balanced('skills.' ~ column, keys) }}) as {{ name }},
    {% endfor %}
from counts
left join {{ interval('patients', 'n_hallucinations', 'n_false_answered') }} as hallucinations using (cell)
left join {{ interval('patients', 'n_misses', 'n_true_answered') }} as misses using (cell)
left join {{ interval('patients', 'n_correct', 'n_answered') }} as correct using (cell)
left join {{ skill('patients', 'n_hallucinations', 'n_false_answered', 'n_misses', 'n_true_answered') }}
    as skills using (cell)
{% endmacro %}


{# Only pictures with the finding are occluded, so there a model that always asserts it would score 1. #}
{% macro where_balanced(skill, keys) -%}
{{ "if(condition = 'occluded', null, %s)" | format(skill) if 'condition' in keys else skill }}
{%- endmacro %}
