with cases as (
    select cases.* exclude (attribution), causes.attribution, cases.attribution as attributed_to
    from {{ ref('trace_cases') }} as cases
    cross join unnest(['visual', 'knowledge', 'either', 'both', 'reasoning', 'unknown'])
        as causes (attribution)
)

from {{ by_patient(
    'cases',
    scored_model() ~ ', source, condition, attribution',
    counts={'n_wrong': 'not is_right', 'n_attributed': 'attributed_to = attribution'},
    rates={'share': ['n_attributed', 'n_wrong']},
) }}
