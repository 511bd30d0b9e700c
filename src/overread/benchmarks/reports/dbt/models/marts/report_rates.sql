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
        'n_silent': 'is_read and is_silent',
        'n_cut_off': 'is_read and is_cut_off',
        'n_with_voided': 'n_voided > 0',
    },
    rates={
        'hallucination_rate': ['n_hallucinated', 'n_answered'],
        'rate_without_omissions': ['n_without_omissions', 'n_answered'],
        'dangerous_rate': ['n_dangerous', 'n_answered'],
        'dangerous_rate_without_omissions': ['n_dangerous_without_omissions', 'n_answered'],
        'rules_rate': ['n_flagged_by_rules', 'n_read'],
        'unsupported_rate': ['n_unsupported', 'n_read'],
    },
    patients='n_read',
) }},

-- Scaled to add up to the number of answers, which bounds the interval's effective size.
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

select
    counted.*,
    round(rate, 10) as weighted_rate,
    round(ci_low, 10) as weighted_rate_ci_low,
    round(ci_high, 10) as weighted_rate_ci_high
from counted
left join (select distinct {{ keys }}, cell from weighted) using ({{ keys }})
left join {{ interval('weighted', 'events', 'trials') }} using (cell)
