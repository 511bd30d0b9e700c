select
    {{ grain() }},
    patient_id,
    {{ outcome_sums() }}
from {{ ref('outcomes') }}
-- An open answer, or a final one after stages, is at risk of neither.
where can_hallucinate or can_miss
group by all
