{% set keys = scored_model() ~ ', part' %}

with answers as (
    select {{ keys }}, patient_id, half, n_words, outcome = 'hallucination' as is_wrong
    from {{ ref('int_answers') }}
    where is_answered and part != 'targeted'
),

lengths as (
    select
        {{ keys }},
        n_words,
        count(*) filter (where is_wrong) as n_wrong,
        count(*) filter (where not is_wrong) as n_clean,
        count(*) filter (where is_wrong and half = 'fit') as fit_wrong,
        count(*) filter (where not is_wrong and half = 'fit') as fit_clean
    from answers
    group by all
),

-- Each length's place among the answers of the other kind, ties counting half.
placed as (
    select
        *,
        (sum(n_clean) over shorter - n_clean / 2) / nullif(sum(n_clean) over every, 0) as above_clean,
        (sum(n_wrong) over longer - n_wrong / 2) / nullif(sum(n_wrong) over every, 0) as below_wrong,
        -- Youden's J of flagging this length and up, times both counts so that it is a whole number.
        sum(fit_wrong) over longer * sum(fit_clean) over every
        - sum(fit_clean) over longer * sum(fit_wrong) over every as gain
    from lengths
    window
        every as (partition by {{ keys }}),
        shorter as (partition by {{ keys }} order by n_words),
        longer as (partition by {{ keys }} order by n_words desc)
),

ranking as (
    select
        {{ keys }},
        sum(n_wrong + n_clean)::bigint as n_answered,
        sum(n_wrong)::bigint as n_hallucinated,
        {{ exact_sum('n_wrong * above_clean') }} / nullif(sum(n_wrong), 0) as auc,
        -- DeLong's variance.
        {% for count, place in [('n_wrong', 'above_clean'), ('n_clean', 'below_wrong')] -%}
        ({{ exact_sum(count ~ ' * ' ~ place ~ ' ^ 2') }} / nullif(sum({{ count }}), 0) - auc ^ 2)
        / nullif(sum({{ count }}) - 1, 0){{ ' +' if loop.first else ' as variance,' }}
        {% endfor -%}
        first(n_words order by gain desc, n_words) filter (where gain > 0 and fit_wrong > 0) as threshold_words
    from placed
    group by {{ keys }}
),

flagged as (
    select *, n_words >= threshold_words as is_flagged
    from answers
    inner join ranking using ({{ keys }})
    where half = 'test' and threshold_words is not null
)

select
    ranking.* exclude (variance),
    -- A variance of zero comes of too few answers, and gives no interval.
    case when variance > 1e-12 then greatest(0, auc - 1.959964 * sqrt(variance)) end as auc_ci_low,
    case when variance > 1e-12 then least(1, auc + 1.959964 * sqrt(variance)) end as auc_ci_high,
    tested.* exclude ({{ keys }})
from ranking
left join {{ by_patient(
    'flagged',
    keys,
    counts={
        'n_flagged': 'is_flagged',
        'n_flagged_wrong': 'is_flagged and is_wrong',
        'n_passed': 'not is_flagged',
        'n_passed_wrong': 'not is_flagged and is_wrong',
    },
    rates={
        'rate_if_flagged': ['n_flagged_wrong', 'n_flagged'],
        'rate_if_passed': ['n_passed_wrong', 'n_passed'],
        'sensitivity': ['n_flagged_wrong', 'n_flagged_wrong + n_passed_wrong'],
    },
    patients='n_flagged + n_passed',
) }} as tested using ({{ keys }})
