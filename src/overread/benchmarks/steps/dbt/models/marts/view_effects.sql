with plain as materialized (
    select {{ scored_model() }}, source, step, view, patient_id, claim_id, template, is_true,
        outcome = 'correct' as is_right
    from {{ ref('int_statement_answers') }}
    where condition = 'plain'
        and is_answered
        and claim_id in (
            select claim_id from {{ ref('stg_statements') }} group by claim_id having min(view) != max(view)
        )
),

shared as (
    select shown.*, other.view as baseline_view, other.is_right as was_right
    from plain as shown
    inner join plain as other using (model, decoding, claim_id, template, is_true)
    where shown.view != other.view
)

from {{ by_patient(
    'shared',
    scored_model() ~ ', source, step, view, baseline_view',
    counts={'n_shared': 'true', 'n_right': 'is_right', 'n_right_on_baseline': 'was_right'},
    rates={'accuracy': ['n_right', 'n_shared'], 'baseline_accuracy': ['n_right_on_baseline', 'n_shared']},
    differences={'difference': ['n_right - n_right_on_baseline', 'n_shared']},
) }}
