select
    item_id, model, decoding, items.benchmark, items.source, items.condition,
    items.study_id, items.patient_id, items.view_id,
    item_id as version_key,
    outcome, stage as part, finding,
    stage != 'answer' as is_stage,
    is_stage as can_hallucinate,
    is_stage as can_miss,
    case when is_stage then stage || '_hallucination' end as category,
    if(is_stage and outcome = 'hallucination', [{
        category: category, finding: finding, span_start: span_start, span_end: span_end,
        detector: if(verdicts.judged_by = 'judge', 'judge', 'rules')
    }], []) as errors
from gold_traces as items
left join (from trace_verdicts where stage != 'answer' or setting = 'baseline') as verdicts using (item_id)
