with verdicts as (
    select
        item_id, model, decoding, setting, stage,
        coalesce(judgements.outcome, grades.outcome) as graded_as,
        coalesce(judgements.span_start, grades.span_start) as span_start,
        coalesce(judgements.span_end, grades.span_end) as span_end,
        stage = 'answer' and graded_as = 'unjudged' as is_unmatched,
        if(grades.outcome = 'unjudged' and not is_unmatched, 'judge', 'rule') as judged_by
    from {{ source('store', 'trace_grades') }} as grades
    left join {{ source('store', 'trace_judgements') }} as judgements
        using (item_id, model, decoding, setting, stage)
)

-- To leave out the open answers that differ from their reference would keep only right ones.
select * exclude (graded_as), if(is_unmatched, 'hallucination', graded_as) as outcome
from verdicts
