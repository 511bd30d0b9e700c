{% set keys = 'model, decoding, benchmark, part' %}

with rates as (
    from ({{ rates(scored_model() ~ ', part, condition') }}) where condition = 'plain'
),

dangerous as (
    select {{ keys }}, sum(n_dangerous)::bigint as n_dangerous
    from {{ ref('outcome_counts') }}
    where outcome = 'hallucination' and condition = 'plain'
    group by all
),

scores as (
    select
        rates.*,
        left(sha256(identity), 12) as model_hash,
        coalesce(n_dangerous, 0) as n_dangerous,
        -- So that neither rejecting everything nor answering little can win.
        round(coalesce(accuracy, 0) * n_answered) / nullif(n_items, 0) as strict_accuracy,
        not rates.is_control and n_answered > 0 as is_ranked
    from rates
    inner join {{ ref('stg_models') }} using (model)
    left join dangerous on {{ same('rates', 'dangerous', keys) }}
)

select
    {{ scored_model() }},
    part,
    model_hash,
    case when is_ranked then rank() over board end as rank,
    case when is_ranked then accuracy_ci_high >= first_value(accuracy_ci_low) over board
        and accuracy_ci_low <= first_value(accuracy_ci_high) over board end as overlaps_best,
    strict_accuracy,
    n_patients, n_items, n_unanswered, n_excluded,
    n_answered, accuracy, accuracy_ci_low, accuracy_ci_high,
    n_false_answered, n_hallucinations, hallucination_rate, ci_low, ci_high,
    n_true_answered, n_misses, miss_rate, miss_ci_low, miss_ci_high,
    n_dangerous,
    n_dangerous / nullif(n_hallucinations, 0) as dangerous_share
from scores
window board as (partition by benchmark, part, is_ranked order by strict_accuracy desc)
