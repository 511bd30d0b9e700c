{% set keys = 'model, decoding, benchmark, part' %}
{% set cells = scored_model() ~ ', part, condition' %}

with rates as (
    from ({{ with_auroc(rates(cells), cells) }}) where condition = 'plain'
),

dangerous as (
    select {{ keys }}, sum(n_dangerous)::bigint as n_dangerous
    from {{ ref('outcome_counts') }}
    where outcome in ('hallucination', 'miss') and condition = 'plain'
    group by all
),

free_text as (
    select {{ keys }}, sum(n_free_text) > 0 as is_free_text from {{ ref('int_patient_outcomes') }} group by all
),

scores as (
    select
        rates.*,
        left(sha256(identity), 12) as model_hash,
        coalesce(n_dangerous, 0) as n_dangerous,
        -- Neither rejecting everything nor answering little can win on this accuracy.
        round(coalesce(accuracy, 0) * n_answered) / nullif(n_items, 0) as strict_accuracy,
        -- Taking few kinds of item, or adding an invention to every right report, lowers this skill.
        skill * (1 - n_untested / n_items) * if(is_free_text, 1 - coalesce(hallucination_rate, 0), 1) as strict_skill,
        -- Where nothing can be missed, a model that always denies would be first.
        bool_or(skill is not null or n_true_answered > 0) over (partition by rates.benchmark, rates.part)
            and not rates.is_control and n_answered > 0 as is_ranked
    from rates
    inner join {{ ref('stg_models') }} using (model)
    left join dangerous on {{ same('rates', 'dangerous', keys) }}
    left join free_text on {{ same('rates', 'free_text', keys) }}
),

-- A stage of a trace has no skill, and is ranked by accuracy.
measured as (
    select
        *,
        bool_or(skill is not null) over (partition by benchmark, part) as has_skill,
        round(if(has_skill, strict_skill, strict_accuracy), 10) as score,
        if(has_skill, skill_ci_low, accuracy_ci_low) as low,
        if(has_skill, skill_ci_high, accuracy_ci_high) as high
    from scores
)

select
    {{ scored_model() }},
    part,
    model_hash,
    case when is_ranked then rank() over board end as rank,
    case when is_ranked then high >= first_value(low) over board
        and low <= first_value(high) over board end as overlaps_best,
    strict_accuracy,
    n_patients, n_items, n_unanswered, n_excluded,
    n_answered, accuracy, accuracy_ci_low, accuracy_ci_high,
    n_false_answered, n_hallucinations, hallucination_rate, ci_low, ci_high,
    n_true_answered, n_misses, miss_rate, miss_ci_low, miss_ci_high,
    n_dangerous,
    if(n_false_answered + n_true_answered > 0, n_dangerous / nullif(n_wrong, 0), null) as dangerous_share,
    skill, skill_ci_low, skill_ci_high, strict_skill,
    n_wrong, n_unchecked, n_untested, auroc
from measured
window board as (partition by benchmark, part, is_ranked order by score desc nulls last)
