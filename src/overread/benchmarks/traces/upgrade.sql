-- The table `graded` of a run from before it existed.
select
    item_id, model, decoding, outcome as result, stage as part, finding,
    stage != 'answer' as is_stage,
    is_stage as can_hallucinate,
    is_stage as can_miss,
    case when is_stage then stage || '_hallucination' end as category,
    if(is_stage and outcome = 'hallucination', [{
        category: category, finding: finding,
        span_start: span_start, span_end: span_end, detector: if(verdicts.judged_by = 'judge', 'judge', 'rules')
    }], []) as errors
from trace_verdicts as verdicts
inner join gold_traces using (item_id)
where stage != 'answer' or setting = 'baseline'
