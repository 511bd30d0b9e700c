{% set keys = 'model, decoding, benchmark, part' %}

with rates as (
    from ({{ rates(answerer() ~ ', part, condition') }}) where condition = 'plain'
),

dangerous as (
    select {{ keys }}, sum(n_errors)::bigint as n_dangerous
    from {{ ref('hallucination_severity') }}
    where severity = 3 and condition = 'plain' and benchmark != 'reports'
    group by all
    {% if var('reports') -%}
    -- An answer can hold several errors, so there the counts of the categories do not add up.
    union all
    select {{ keys }}, sum(n_dangerous)::bigint
    from {{ ref('report_rates') }}
    where stratum = 'all'
    group by all
    {% endif %}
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
    {{ answerer() }},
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
