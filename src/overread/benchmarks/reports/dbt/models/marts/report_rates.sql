{% set keys = corpus() ~ ', stratum' %}

with counted as {{ by_patient(
    ref('int_answers_by_stratum'),
    keys,
    counts={
        'n_items': "outcome != 'excluded'",
        'n_read': 'is_read',
        'n_unjudged': "outcome = 'unjudged'",
        'n_answered': 'is_answered',
        'n_hallucinated': "outcome = 'hallucination'",
        'n_without_omissions': 'is_answered and worst_said is not null',
        'n_dangerous': 'is_answered and worst_severity = 3',
        'n_dangerous_without_omissions': 'is_answered and worst_said = 3',
        'n_flagged_by_rules': 'len(found_by_rules) > 0',
        'n_unsupported': 'has_unsupported',
        'n_silent': 'is_silent',
        'n_cut_off': 'is_read and is_cut_off',
        'n_with_voided': 'n_voided > 0',
        'n_false_answered': 'is_answered and can_hallucinate',
        'n_true_answered': 'is_answered and can_miss',
        'n_misses': 'is_miss',
        'n_wrong': 'has_error',
        'n_unchecked': 'is_answered and has_unchecked',
    },
    rates={
        'hallucination_rate': ['n_hallucinated', 'n_false_answered'],
        'rate_without_omissions': ['n_without_omissions', 'n_answered'],
        'dangerous_rate': ['n_dangerous', 'n_answered'],
        'dangerous_rate_without_omissions': ['n_dangerous_without_omissions', 'n_answered'],
        'rules_rate': ['n_flagged_by_rules', 'n_read'],
        'unsupported_rate': ['n_unsupported', 'n_read'],
        'miss_rate': ['n_misses', 'n_true_answered'],
        'any_error_rate': ['n_wrong', 'n_answered'],
        'unchecked_rate': ['n_unchecked', 'n_answered'],
    },
    patients='n_read',
) }},

-- The weights are scaled to add up to the number of answers, which bounds the interval's effective size.
-- `targeted` asks findings at no source's prevalence, so no film's weight could restore it.
scaled as (
    select *, weight / avg(weight) over (partition by {{ keys }}) as share
    from {{ ref('int_answers_by_stratum') }}
    where is_answered and part != 'targeted'
),

weighted as materialized (
    select
        {{ keys }},
        dense_rank() over (order by {{ keys }}) as cell,
        {{ exact_sum('round(share, 12)') }} as trials,
        {{ exact_sum("if(outcome = 'hallucination', round(share, 12), 0)") }} as events
    from scaled
    group by {{ keys }}, patient_id
)

{% set later -%}
    n_false_answered, n_true_answered, n_misses, n_wrong, n_unchecked
    {%- for rate in ['miss', 'any_error', 'unchecked'] %}{% for end in ['', '_ci_low', '_ci_high'] %}, {{ rate }}_rate{{ end }}{% endfor %}{% endfor %}
{%- endset %}

select
    counted.* exclude ({{ later }}),
    round(rate, 10) as weighted_rate,
    round(ci_low, 10) as weighted_rate_ci_low,
    round(ci_high, 10) as weighted_rate_ci_high,
    {{ later }}
from counted
left join (select distinct {{ keys }}, cell from weighted) using ({{ keys }})
left join {{ interval('weighted', 'events', 'trials') }} using (cell)
