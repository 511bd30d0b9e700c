-- The table `graded` of a run from before it existed.
select
    item_id, model, decoding, outcome as result, error_type as category, finding,
    if(outcome = 'hallucination', [{
        category: error_type, finding: finding,
        span_start: null::bigint, span_end: null::bigint, detector: 'rules'
    }], []) as errors,
    not is_true as can_hallucinate,
    is_true as can_miss,
    case when outcome in ('correct', 'hallucination', 'miss') then (outcome = 'correct') = is_true end as says_yes
from grades
inner join statements using (item_id)
