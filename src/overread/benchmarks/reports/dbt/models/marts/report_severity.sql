with errors as (select distinct item_id, model, decoding, category, severity, true as is_found from {{ ref('int_errors') }}),

risks as (
    select answers.*, category, severity, list_contains(assessed, category) as is_assessed, is_found
    from {{ ref('int_answers_by_stratum') }} as answers
    cross join (select unnest({{ categories() }}) as category)
    cross join range(1, 4) as levels (severity)
    left join errors using (item_id, model, decoding, category, severity)
)

-- What nobody looked for is null, not zero.
select * replace (case when n_at_risk > 0 then n_errors end as n_errors)
from {{ by_patient(
    'risks',
    corpus() ~ ', stratum, category, severity',
    counts={'n_at_risk': 'is_assessed', 'n_errors': 'is_assessed and is_found'},
    rates={'rate': ['n_errors', 'n_at_risk']},
) }}
