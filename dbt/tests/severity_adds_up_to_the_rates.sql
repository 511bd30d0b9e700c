-- Fails when the severity policy has no row for an error type, or a join drops or repeats a row.
select {{ grain() }}
from (
    select {{ grain() }}, count(distinct (item_id, category, severity)) as errors
    from {{ ref('errors') }}
    where is_assessed
    group by all
    union all
    select {{ grain() }}, -n_errors
    from {{ ref('hallucination_severity') }}
)
group by all
having sum(errors) != 0
