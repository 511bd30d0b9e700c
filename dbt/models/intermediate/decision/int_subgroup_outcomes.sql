{% set counts = ['n_items', 'n_unanswered', 'n_excluded', 'n_answered', 'n_correct', 'n_false_answered',
                 'n_true_answered', 'n_hallucinations', 'n_misses', 'n_reviewed', 'n_both'] %}

with by_study as materialized (
    select
        {{ scored_part() }}, study_id, patient_id,
        {% for name in counts -%}
        sum({{ name }})::bigint as {{ name }},
        {% endfor -%}
        coalesce(sum(n_answered) filter (where is_present), 0)::bigint as n_present,
        coalesce(sum(n_answered) filter (where not is_present), 0)::bigint as n_absent
    from {{ ref('int_study_outcomes') }}
    group by all
)

from by_study inner join {{ ref('study_subgroups') }} using (study_id)
