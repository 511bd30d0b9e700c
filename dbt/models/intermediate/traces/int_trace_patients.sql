select
    {{ grain() }},
    patient_id,
    count(*) filter (where outcome != 'excluded') as n_items,
    count(*) filter (where outcome in ('unanswered', 'unjudged')) as n_unanswered,
    count(*) filter (where outcome = 'excluded') as n_excluded,
    count(*) filter (where is_answered) as n_false_answered,
    count(*) filter (where is_answered) as n_true_answered,
    count(*) filter (where outcome = 'hallucination') as n_hallucinations,
    count(*) filter (where outcome = 'miss') as n_misses,
    0 as n_reviewed
from {{ ref('int_trace_stages') }}
group by all
