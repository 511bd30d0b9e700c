-- The table `graded` of a run from before it existed.
with found as (
    select
        item_id, model, decoding,
        list({
            category: category, finding: finding, span_start: span_start, span_end: span_end,
            detector: if(layer = 1, 'rules', 'judge')
        }) as errors
    from report_errors
    group by all
)

select
    item_id, model, decoding, answers.outcome as result, answers.part, queries.finding, answers.n_words,
    coalesce(found.errors, []) as errors,
    true as can_hallucinate,
    coalesce(is_true, answers.study_id in (
        select study_id from reference_findings where status = 'present'
    )) as can_miss,
    list_contains(categories, 'omission') as omits,
    list_sort(if(
        result = 'unjudged',
        list_intersect(readings.assessed, ['fabrication', 'omission']),
        list_distinct(readings.assessed || coalesce(judgements.assessed, []))
    )) as assessed,
    case when result in ('correct', 'hallucination') then (result = 'correct') = is_true end as says_yes
from report_answers as answers
inner join queries using (item_id)
inner join readings using (item_id, model, decoding)
left join judgements using (item_id, model, decoding)
left join found using (item_id, model, decoding)
