{% set keys = 'benchmark, part' %}

with asked as (
    select distinct {{ keys }}, true as is_asked from {{ ref('int_study_outcomes') }} where finding is not null
)

select by_finding.*, is_asked is null as is_free_text
from ({{ rates(scored_part() ~ ', finding', ref('int_finding_outcomes')) }}) as by_finding
left join asked on {{ same('by_finding', 'asked', keys) }}
-- A finding that no film has and no answer names would only fill the table.
qualify is_asked or sum(n_items - n_false_answered + n_hallucinations) over (partition by by_finding.benchmark, finding) > 0
